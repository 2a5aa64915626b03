# toolkit study ablation
#
# The Transformer with the terms of eq. 18 added one by one, APF-DQN steering by the first and
# the last, and E-APF's parts, which learn nothing. Transformers train for a tenth of the recipe's
# default, and the policies for a sixth.
summary: the Transformer's physics terms, their effect on navigation, and E-APF's parts
seeds: 3
arms:
  no physics:
    recipe: current_transformer
    steps: 60000
    agent: {mass: 0, vorticity: 0, statistics: 0, continuity: 0}
  mass:
    recipe: current_transformer
    steps: 60000
    agent: {vorticity: 0, statistics: 0, continuity: 0}
  mass, vorticity:
    recipe: current_transformer
    steps: 60000
    agent: {statistics: 0, continuity: 0}
  mass, vorticity, statistics:
    recipe: current_transformer
    steps: 60000
    agent: {continuity: 0}
  all four:
    recipe: current_transformer
    steps: 60000
  steering by no physics:
    recipe: apf_dqn
    steps: 40000
    validations: 10
    navigation.safety.action_filter: false
    navigation: {predictor: "@no physics", baselines: none}
  steering by all four:
    recipe: apf_dqn
    steps: 40000
    validations: 10
    navigation.safety.action_filter: false
    navigation: {predictor: "@all four", baselines: none}
  steering by the true future:
    recipe: apf_dqn
    steps: 40000
    validations: 10
    navigation.safety.action_filter: false
    navigation: {current: future, baselines: none}
  steering by the present:
    recipe: apf_dqn
    steps: 40000
    validations: 10
    navigation.safety.action_filter: false
    navigation: {current: present, baselines: parts}
against: [no physics, steering by no physics]
measures:
  mse: mean square error
  divergence: divergence
  success_rate: arrived
  steps: steps
  path_length: path, m
  energy: energy
  jittered.success_rate: arrived, jittered
  jittered.gap_percent: gap, jittered, %
curves:
  validation/mse: error on validation flows
