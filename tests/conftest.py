from hypothesis import settings

# No deadline, because the first call of a kernel compiles it.
settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")
