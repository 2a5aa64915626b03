"""E-APF as a helm: the equations and gains of `toolkit.navigation.potential`, on 16 headings."""

import math
from dataclasses import replace

import numpy as np
import torch

from toolkit.navigation import potential
from toolkit.navigation.anysea.chart import HEADINGS, Chart, Fix
from toolkit.navigation.routing.voyage import Voyage
from toolkit.navigation.waters import OBSTACLES
from toolkit.ocean.shore import nearest_points
from toolkit.settings.navigation import PotentialConfig

# Twice the paper's headings hold ln 2 more entropy for the same doubt.
_GAINS = PotentialConfig(escape_entropy=PotentialConfig.escape_entropy + math.log(2))
_UNITS = torch.tensor(HEADINGS[:, None].view(float))


class PotentialHelm:
    """Attracted along the shortest way through water, under the action filter. It is seeded."""

    def __init__(self, voyage: Voyage, chart: Chart, least_marks: int = 1000) -> None:
        self._calm = Chart.of(voyage.becalmed(), least_marks)
        self._chart = replace(chart, table=self._calm.table)
        self._plane = voyage.waters.plane
        self._chance = np.random.default_rng(0)
        self._force: torch.Tensor | None = None
        self._steps = 0

    def __call__(self, fix: Fix) -> complex:
        view, still = self._chart.view(fix), self._calm.view(fix._replace(current=0j))
        detour = np.where(still.risk == still.risk.min(), still.lost[:, 0], np.inf)
        way = np.exp(-10 * (detour - detour.min())) @ HEADINGS
        way *= still.to_go / max(abs(way), 1e-9)
        to_goal, current = torch.tensor(np.array([[way], [view.current]]).view(float))
        force = potential.total_force(to_goal, self._obstacles(fix), current, _GAINS)
        if self._force is not None:
            force = potential.smoothed(force, self._force, _GAINS.smoothing)
        left = torch.tensor(view.to_go + view.lost[:, 0] - 1)
        safe = torch.tensor(view.risk == view.risk.min())
        scores = potential.heading_scores(_UNITS @ force, force, left, _GAINS)
        scores = scores + potential.FORBIDDEN * ~safe
        chances = potential.heading_chances(scores, safe, torch.tensor(self._steps), _GAINS).numpy()
        self._force, self._steps = force, self._steps + 1
        return complex(self._chance.choice(HEADINGS, p=chances / chances.sum()))

    def _obstacles(self, fix: Fix) -> torch.Tensor:
        """(OBSTACLES, 2) steps from the nearest edges of land to the vessel."""
        task, point = self._chart.task, fix.mark[:2]
        away = point - nearest_points(self._chart.shore.edges, point)
        nearest = away[np.hypot(*away.T).argsort()[:OBSTACLES]]
        return torch.tensor(nearest * self._plane.scale(point[1]) / (task.speed * task.step))
