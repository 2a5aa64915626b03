"""The peers' half of routing.py. It runs in their environment, and imports nothing of ours.

    python benchmarks/routing_peers.py CASE.npz halem LAYERS
    python benchmarks/routing_peers.py CASE.npz hj_reachability ACCURACY REFINEMENT

It prints JSON: the track, the duration that the peer claims, and CPU seconds for each run.
"""

import json
import sys
import time
from datetime import datetime

import numpy as np

METRES_PER_DEGREE = 111_195.08


def plan_with_halem(case, layers):
    """Its roadmap on every node, in water so deep that the hull does not squat, then its search."""
    import halem

    epoch = datetime(2020, 1, 1)
    count = len(case["seconds"])
    nodes = np.stack(np.meshgrid(case["lon"], case["lat"])[::-1], -1).reshape(-1, 2)

    class Roadmap(halem.BaseRoadmap):
        def load(self):
            return {
                "time": case["seconds"] + epoch.timestamp(),
                "nodes": nodes,
                "u": case["current"][..., 0].reshape(count, -1).astype(float),
                "v": case["current"][..., 1].reshape(count, -1).astype(float),
                "water_depth": np.tile(np.where(case["land"], 0.0, 100.0).ravel(), (count, 1)),
            }

    roadmap = Roadmap(
        number_of_neighbor_layers=int(layers),
        vship=np.array([[float(case["speed"])]]),
        WD_min=np.array([1.0]),
        WVPI=np.array([1000.0]),
        optimization_type=["time"],
        nodes_index=np.arange(len(nodes)),  # Skips its thinning of the nodes, which is slow.
        dx_min=0.0,
        blend=0,
        nl=(1, 1),
    )
    with np.errstate(all="ignore"):
        roadmap.parse()
    leave = epoch.strftime("%d/%m/%Y %H:%M:%S")
    track, times, _ = halem.HALEM_time(case["start"], case["goal"], leave, case["speed"], roadmap)
    return track, times[-1] - times[0]


def level_set_planner(case, accuracy, refinement):
    """A function that grows the reachable set to the goal, then traces its normals back."""
    import hj_reachability as hj
    import jax
    import jax.numpy as jnp
    from scipy.ndimage import distance_transform_edt, map_coordinates

    # States are indices of the refined grid, so that a cell is a unit square.
    split, speed = int(refinement), float(case["speed"])
    shape = (np.array(case["land"].shape) - 1) * split + 1
    rows, columns = np.indices(shape) / split
    step = np.array([np.diff(case[axis]).mean() for axis in ("lat", "lon")]) / split
    origin = np.array([case["lat"][0], case["lon"][0]])
    start, goal = ((case[end][::-1] - origin) / step for end in ("start", "goal"))
    cosine = np.cos(np.radians(origin[0] + step[0] * split * rows))
    per_metre = 1 / (METRES_PER_DEGREE * step * np.stack([np.ones(shape), cosine], -1))
    land = case["land"][np.rint(rows).astype(int), np.rint(columns).astype(int)]
    obstacle = np.where(
        land, distance_transform_edt(land) - 0.5, 0.5 - distance_transform_edt(~land)
    )
    flow = per_metre * np.array(
        [
            np.stack([map_coordinates(f[..., k], [rows, columns], order=1) for k in (1, 0)], -1)
            for f in case["current"]
        ]
    )
    seconds, flows, metric = (jnp.asarray(each) for each in (case["seconds"], flow, per_metre))

    class Vessel(hj.ControlAndDisturbanceAffineDynamics):
        def open_loop_dynamics(self, state, moment):
            j, i = jnp.rint(state).astype(int)
            frame = jnp.interp(moment, seconds, jnp.arange(len(seconds)))
            k = jnp.minimum(frame.astype(int), len(seconds) - 2)
            return flows[k, j, i] + (frame - k) * (flows[k + 1, j, i] - flows[k, j, i])

        def control_jacobian(self, state, moment):
            return jnp.diag(metric[tuple(jnp.rint(state).astype(int))])

        def disturbance_jacobian(self, state, moment):
            return jnp.zeros((2, 1))

    none = hj.sets.Box(jnp.zeros(1), jnp.zeros(1))
    vessel = Vessel("max", "min", hj.sets.Ball(jnp.zeros(2), speed), none)
    grid = hj.Grid.from_lattice_parameters_and_boundary_conditions(
        hj.sets.Box(np.zeros(2), shape - 1.0), tuple(int(n) for n in shape)
    )
    settings = hj.SolverSettings.with_accuracy(
        accuracy,
        value_postprocessor=hj.solver.static_obstacle(jnp.asarray(obstacle)),
        artificial_dissipation_scheme=hj.artificial_dissipation.local_local_lax_friedrichs,
    )
    near = tuple(np.rint(start).astype(int))
    cell = 1 / per_metre[near].min()
    times = np.linspace(cell / speed, float(case["horizon"]), 60)
    centre = start + flow[0][near] * times[0]
    initial = np.linalg.norm((np.asarray(grid.states) - centre) / per_metre, axis=-1) / cell - 1

    def sample(values, at):
        return map_coordinates(values, np.transpose(at), order=1, mode="nearest")

    def plan():
        first = jnp.maximum(initial, obstacle)
        values = hj.solve(settings, vessel, grid, times, first, progress_bar=False)
        values = np.asarray(jax.block_until_ready(values))
        at_goal = np.array([sample(each, [goal])[0] for each in values])
        if at_goal.min() > 0:
            return np.empty((0, 2)), np.inf
        last = int(np.argmax(at_goal <= 0))
        arrival = np.interp(0, at_goal[[last, last - 1]], times[[last, last - 1]])
        track, now = [goal], arrival
        for k in range(last - 1, -1, -1):
            here, around = track[-1], np.eye(2) / 2
            node = tuple(np.clip(np.rint(here), 0, shape - 1).astype(int))
            slope = sample(values[k + 1], here + around) - sample(values[k + 1], here - around)
            heading = slope * per_metre[node] / (np.linalg.norm(slope * per_metre[node]) + 1e-30)
            drift = [np.interp(now, case["seconds"], flow[:, *node, axis]) for axis in (0, 1)]
            track.append(here - (now - times[k]) * (speed * heading * per_metre[node] + drift))
            now = times[k]
        return (origin + step * np.array([start, *track[::-1]]))[:, ::-1], arrival

    return plan


def main(path, peer, *settings):
    case = dict(np.load(path))
    if peer == "halem":
        plan, runs = (lambda: plan_with_halem(case, *settings)), 1
    else:
        plan, runs = level_set_planner(case, *settings), 2
    took = []
    for _ in range(runs):
        began = time.process_time()
        track, duration = plan()
        took.append(time.process_time() - began)
    print(json.dumps({"track": track.tolist(), "duration": float(duration), "took": took}))


if __name__ == "__main__":
    main(*sys.argv[1:])
