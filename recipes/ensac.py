"""ENSAC: SAC learners beside an evolving population of actors.

toolkit recipe ensac --platforms 2
"""

from toolkit.recipes import continuous, sac

RECIPE = continuous.evolving(sac.RECIPE, "SAC with an evolving population plans an ocean survey")
