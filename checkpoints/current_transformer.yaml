# toolkit recipe current_transformer
format: 1
recipe: current_transformer
preset: null
task: prediction
forecast: []
speed: null
reader:
  u_var: null
  v_var: null
  temperature_var: null
  current_units: null
  temperature_units: null
  time_units: null
  vectors: null
  zeros: null
  crs: null
  max_gap: null
seed: 0
steps: 600000
schedule_steps: null
envs: 512
validations: 20
episodes: null
driver: compiled
threads: 1
checkpoint_seconds: 20.0
agent:
  hidden:
  - 64
  batch_size: 128
  updates_per_step: 0.025
  updates_per_block: 13
  learning_rate: 0.002
  final_rate_share: 0.01
  discount: 0.99
  target_rate: 0.005
  clip_norm: 1.0
  replay_size: 16384
  warmup_steps: 4096
  priority_exponent: 0.0
  priority_correction: 0.4
  width: 32
  heads: 2
  encoder_blocks: 1
  decoder_blocks: 2
  mass: 0.1
  vorticity: 0.1
  continuity: 0.05
  statistics: 0.01
prediction:
  window: 11
  horizon: 2.0
  spacing: 4.0
  nodes: 6
  map_ages:
  - 2.0
  - 6.0
  - 10.0
  map_noise: 0.15
  history: 10
  meter_noise: 0.03
wandb:
  mode: auto
  project: null
  entity: null
  group: null
trainer: {}
