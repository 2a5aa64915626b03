# toolkit study sampling
#
# Table 2 and Figures 11 and 12 of the evolutionary sampling paper, with its gradient reward.
summary: SAC and DDPG with and without evolution, by analysis RMSE with 1, 2 and 5 platforms
seeds: 5
settings:
  task: sampling
  sampling.reward.kind: gradient
  steps: 80000 # For every method alike; a population's transitions count.
  agent.batch_size: 64
  episodes: 100
arms:
  ENSAC: ensac
  EDDPG: eddpg
  DDPG: ddpg
  SAC: sac
conditions:
  platforms: [1, 2, 5]
against: [random, lawnmower, SAC, DDPG]
measures:
  rmse: analysis RMSE, °C
  return: return
curves:
  train/return: return of training episodes
  validation/return: greedy return on validation oceans
pictures: [ENSAC]
