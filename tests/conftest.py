from hypothesis import HealthCheck, settings

SEEDED = dict(derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.register_profile("quick", max_examples=40, **SEEDED)
settings.register_profile("long", max_examples=4000, **SEEDED)
settings.load_profile("quick")
