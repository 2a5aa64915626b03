"""The EAKF on Lorenz-96, against published errors and, side by side, against DAPPER.

    python benchmarks/assimilation.py [--dapper PYTHON] [--cycles N]

PYTHON is the interpreter of a separate environment that has `dapper` installed. Both filters get
the same truth and observations. Each is timed over its whole cycle: forecast, analysis, inflation
and error. DAPPER is also timed without its statistics, and that shorter time gives the ratio.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SIZE, FORCING, STEP, BURN_IN = 40, 8.0, 0.05, 400
CASES = {
    "global": {"members": 28, "inflation": 1.02, "half_width": None, "expected": (0.175, 0.195)},
    "localised": {"members": 20, "inflation": 1.03, "half_width": 10.9, "expected": (0.19, 0.21)},
}
REPEATS = 3


def tendency(x):
    ring = np.concatenate([x[..., -2:], x, x[..., :1]], -1)
    return (ring[..., 3:] - ring[..., :-3]) * ring[..., 1:-2] - x + FORCING


def advance(x):
    first = tendency(x)
    second = tendency(x + STEP / 2 * first)
    third = tendency(x + STEP / 2 * second)
    return x + STEP / 6 * (first + 2 * (second + third) + tendency(x + STEP * third))


def simulate(cycles):
    """The truth from time zero, and an observation of all of it after each step."""
    chance = np.random.default_rng(0)
    truth = [np.eye(SIZE)[0] + 0.001**0.5 * chance.standard_normal(SIZE)]
    for _ in range(cycles):
        truth.append(advance(truth[-1]))
    return np.array(truth), truth[1:] + chance.standard_normal((cycles, SIZE))


def run_toolkit(case, truth, observed):
    from toolkit.sampling.eakf import adjust, gaspari_cohn, inflate, regress

    apart = np.abs(np.arange(SIZE) - np.arange(SIZE)[:, None])
    taper = gaspari_cohn(np.minimum(apart, SIZE - apart), case["half_width"] or np.inf)
    one_level = np.ones((SIZE, 1))
    noise = np.random.default_rng(1).standard_normal((case["members"], SIZE))
    ensemble, errors = np.eye(SIZE)[0] + 0.001**0.5 * noise, []
    for true, values in zip(truth[1:], observed, strict=True):
        ensemble = advance(ensemble)
        regress(ensemble[:, None], adjust(ensemble, values, 1.0, taper), taper, one_level)
        ensemble = inflate(ensemble, case["inflation"])
        errors.append(np.sqrt(np.mean((ensemble.mean(0) - true) ** 2)))
    return float(np.mean(errors[BURN_IN:]))


def run_dapper(case, truth, observed, statistics=True):
    import dapper
    import dapper.tools.progressbar
    from dapper.da_methods import SL_EAKF, EnKF
    from dapper.mods import Chronology
    from dapper.mods.Lorenz96.sakov2008 import HMM
    from dapper.stats import Stats

    dapper.tools.progressbar.disable_progbar = True
    dapper.set_seed(3000)
    HMM.tseq = Chronology(STEP, dko=1, Ko=len(observed) - 1, BurnIn=BURN_IN * STEP)
    shared = {"N": case["members"], "infl": case["inflation"]}
    if case["half_width"]:
        method = SL_EAKF(loc_rad=case["half_width"] / 1.82, **shared)  # its radius is 1/1.82 of it
    else:
        method = EnKF("Serial", **shared)
    assess = Stats.assess
    if not statistics:
        Stats.assess = lambda *_, **__: None
    method.assimilate(HMM, truth, observed, liveplots=False)
    Stats.assess = assess
    return float(np.mean(method.stats.err.rms.a[BURN_IN:])) if statistics else None


def timed(run, *arguments):
    """The error, and the least time of a few runs; the first pays for imports and compilation."""
    seconds = []
    for _ in range(REPEATS):
        began = time.perf_counter()
        error = run(*arguments)
        seconds.append(time.perf_counter() - began)
    return error, min(seconds)


def as_peer(folder):
    """Run in DAPPER's environment, on the experiment that is saved in `folder`."""
    saved, found = np.load(folder / "experiment.npz"), {}
    for name, case in CASES.items():
        experiment = (case, saved["truth"], saved["observed"])
        found[name] = [*timed(run_dapper, *experiment), timed(run_dapper, *experiment, False)[1]]
    (folder / "found.json").write_text(json.dumps(found))


def ask_peer(python, truth, observed):
    with tempfile.TemporaryDirectory() as name:
        np.savez(Path(name) / "experiment.npz", truth=truth, observed=observed)
        subprocess.run([python, __file__, "--as-peer", name], check=True, stdin=subprocess.DEVNULL)
        return json.loads((Path(name) / "found.json").read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dapper", metavar="PYTHON", help="an interpreter that has DAPPER")
    parser.add_argument("--cycles", type=int, default=3000)
    parser.add_argument("--as-peer", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.as_peer:
        return as_peer(args.as_peer)
    truth, observed = simulate(args.cycles)
    peer = ask_peer(args.dapper, truth, observed) if args.dapper else {}
    missed, per_cycle = False, 1000 / args.cycles
    for name, case in CASES.items():
        error, seconds = timed(run_toolkit, case, truth, observed)
        low, high = case["expected"]
        missed |= not low <= error <= high
        print(f"{name}: RMSE {error:.4f} ({low} to {high}), {seconds * per_cycle:.3f} ms a cycle")
        if peer:
            theirs, whole, bare = peer[name]
            print(
                f"  DAPPER: RMSE {theirs:.4f}, {whole * per_cycle:.3f} ms a cycle, "
                f"{bare * per_cycle:.3f} without statistics: {bare / seconds:.1f} times as long"
            )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
