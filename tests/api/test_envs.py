import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

ONE_OCEAN = {"training_oceans": 1, "steps": 4, "ocean": {"members": 4}}


@pytest.mark.filterwarnings("ignore:.*infinity")
@pytest.mark.parametrize(
    ("name", "settings", "actions"),
    [
        ("MarineNavigation-v0", {}, ()),
        ("MarineNavigation-v0", {"recipe": "sac", "task": "navigation"}, (2,)),
        ("MarineSampling-v0", {"platforms": 2, "sampling": ONE_OCEAN}, (6,)),
    ],
)
def test_our_environments_pass_gymnasiums_checker(name, settings, actions):
    env = gymnasium.make(f"toolkit.api.envs:{name}", **settings)
    check_env(env.unwrapped)
    assert env.action_space.shape == actions


def test_sailing_south_from_the_reference_start_runs_aground_on_the_third_step():
    exact = {"jittered_share": 0, "roaming_share": 0}
    env = gymnasium.make("toolkit.api.envs:MarineNavigation-v0", flow="still", navigation=exact)
    env.reset(seed=0)

    steps = [env.step(6) for _ in range(3)]

    assert [terminated for _, _, terminated, _, _ in steps] == [False, False, True]
    assert steps[-1][4] == {"is_success": False}
