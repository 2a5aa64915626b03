"""EDDPG: DDPG learners beside an evolving population of actors.

toolkit recipe eddpg --platforms 2
"""

from toolkit.recipes import continuous, ddpg

RECIPE = continuous.evolving(ddpg.RECIPE, "DDPG with an evolving population plans an ocean survey")
