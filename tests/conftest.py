import os

from hypothesis import HealthCheck, settings

os.environ["FAIRPOLICY_DEBUG"] = "1"
os.environ.pop("COSIGN_PASSWORD", None)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
