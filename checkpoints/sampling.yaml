# toolkit recipe sac --platforms 3 --steps 400000 --envs 80 --validations 20 --episodes 8 --agent.hidden '[96,96]' --agent.discount 0.93 --sampling.reward.kind variance --sampling.reward.ensembles 64
format: 1
recipe: sac
preset: null
task: sampling
forecast: []
start: null
speed: null
depart: null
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
steps: 400000
schedule_steps: null
envs: 80
platforms: 3
validations: 20
episodes: 8
driver: compiled
threads: 1
checkpoint_seconds: 20.0
agent:
  hidden:
  - 96
  - 96
  batch_size: 128
  updates_per_step: 0.125
  updates_per_block: 64
  learning_rate: 0.001
  final_rate_share: 0.1
  discount: 0.93
  target_rate: 0.01
  clip_norm: 10.0
  replay_size: 100000
  warmup_steps: 4000
  priority_exponent: 0.0
  priority_correction: 0.4
  first_temperature: 0.2
  entropy_per_action: -1.0
sampling:
  steps: 20
  step_hours: 6.0
  window: 0
  overview: 0
  training_oceans: 128
  validation_oceans: 32
  test_oceans: 32
  yardstick: none
  optimiser:
    modes: 128
    beams: 64
    rounds: 3
  platform:
    top_speed: 1.25
    least_throttle: 0.2
    max_turn: 90.0
    max_pitch: 20.0
    rated_depth: 1000.0
    endurance: 600000.0
    vertical_action: depth
  reward:
    kind: variance
    modes: 64
    ensembles: 64
    space_weight: 0.75
    time_weight: 0.25
    footprint: 4.0
    footprint_depth: 0.3
    collision: 1.0
    exhaustion: 1.0
    crowding: 1.0
    separation: 2.0
    dispersal: 4
  filter:
    observation_error: 0.1
    horizontal_half_width: 350000.0
    vertical_half_width: 3000.0
    inflation: 1.0
  ocean:
    members: 40
    eddy_speed: 0.25
    eddy_wavelength: 400000.0
    perturbation: 0.1
    spin_up_days: 10
    lead_days: 30
wandb:
  mode: auto
  project: null
  entity: null
  group: null
trainer: {}
