# toolkit study navigation
#
# The APF-DQN paper's comparison. T-APF and E-APF learn nothing, and come with every run.
summary: APF-DQN beside DQN, its own variants and the potential fields, over 12 seeds
seeds: 12
settings:
  steps: 80000  # A third of the default: the learners have converged by then.
  navigation.safety.action_filter: false  # The bare policies, as in the paper.
arms:
  DQN: dqn
  DQN-EG: {recipe: apf_dqn, agent.exploration: uniform}
  APF-DQN-NOC: {recipe: apf_dqn, navigation.senses_current: false}
  APF-DQN: apf_dqn
against: [APF-DQN]
convergence:
  streak: 10
  at_least: {arrived: 1}
  at_most: {steps: 56}
measures:
  steps: steps
  success_rate: arrived
  gap_percent: gap to optimum, %
  path_length: path, m
  energy: energy
  jittered.success_rate: arrived, jittered
  jittered.gap_percent: gap, jittered, %
  train.success_rate: training success
  train.return: training reward
  converged: converged
  episodes_to_converge: episodes to converge
  transitions_to_converge: transitions to converge
curves:
  train/return: reward of training episodes
  train/success_rate: success of training episodes
  validation/return: greedy return on validation
