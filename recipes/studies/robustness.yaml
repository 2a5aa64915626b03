# toolkit study robustness
#
# Policies trained on the reference scenario, evaluated elsewhere without retraining. In the folder
# of `toolkit study navigation` it trains nothing, as that study's runs serve.
summary: APF-DQN and DQN in other currents, among other obstacles and under position noise
seeds: 12
settings:
  steps: 80000  # A third of the default: the learners have converged by then.
  navigation.safety.action_filter: false  # The bare policies, as in the paper.
arms:
  APF-DQN: apf_dqn
  DQN: dqn
scenarios:
  current × 0.3: {flow_peak: 1.5}
  current × 0.6: {flow_peak: 3}
  current × 1.5: {flow_peak: 7.5}
  15% land: {land_share: 0.15}
  35% land: {land_share: 0.35}
  co-rotating gyres: {flow: co_rotating}
  single gyre: {flow: single_gyre}
  uniform flow: {flow: uniform}
  noise 0.25 cells: {navigation.position_noise: 0.25}
  noise 0.5 cells: {navigation.position_noise: 0.5}
  noise 0.5 cells, safety layer:
    navigation:
      position_noise: 0.5
      baselines: none
      safety: {action_filter: true, conservative_mode: true, trap_stop: true, kalman_filter: true}
measures:
  jittered.success_rate: arrived, jittered
  jittered.collision_rate: ran aground, jittered
  jittered.gap_percent: gap, jittered, %
