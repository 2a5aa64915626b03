# toolkit study surveys
#
# The two rewards, beside the direct optimiser of the variance. "optimiser" plans once. "replanned"
# flies half of that plan, assimilates what it measured, and plans the rest again.
summary: the variance and gradient rewards, and the optimiser with and without replanning
seeds: 3
settings:
  task: sampling
  episodes: 100
arms:
  variance:
    recipe: ensac
    sampling.reward.kind: variance
    sampling.yardstick: loop
  gradient:
    recipe: ensac
    sampling.reward.kind: gradient
conditions:
  platforms: [1, 2, 5]
against: [optimiser, replanned, random, gradient]
measures:
  rmse: analysis RMSE, °C
curves:
  validation/return: greedy return on validation oceans, each by its own reward
pictures: [variance]
