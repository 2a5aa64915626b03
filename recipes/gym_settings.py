"""What the recipes change on Gymnasium's tasks, whatever their defaults at sea."""

_COMMON = {
    "envs": 8,
    "agent.hidden": (64, 64),
    "agent.batch_size": 64,
    "agent.updates_per_step": 1.0,
    "agent.updates_per_block": 64,
    "agent.learning_rate": 1e-3,
    "agent.warmup_steps": 1000,
    "agent.replay_size": 100_000,
    "agent.target_rate": 0.01,
    "agent.clip_norm": None,
}

DISCRETE = _COMMON | {
    "steps": 80_000,
    "validations": 40,
    "agent.hidden": (128, 128),
    "agent.batch_size": 128,
    "agent.updates_per_step": 0.5,
    "agent.learning_rate": 2e-3,
    "agent.target_rate": 0.02,
    "agent.clip_norm": 10.0,
    # A rare fall is a large error. Huber's loss would discount it, and values would grow unchecked.
    "agent.huber": None,
    "agent.dueling": True,
    "agent.double": True,
    "agent.discount": 0.99,
    "agent.final_rate_share": 0.05,
    "agent.priority_exponent": 0.0,
    "agent.exploration": "uniform",
    "agent.first_epsilon": 1.0,
    "agent.last_epsilon": 0.04,
    "agent.epsilon_share": 0.2,
    "agent.fastest_target_rate": None,
}

CONTINUOUS = _COMMON | {
    "steps": 20_000,
    "validations": 10,
    "agent.discount": 0.98,
    "agent.final_rate_share": 1.0,
}
