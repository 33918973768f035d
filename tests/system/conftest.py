from real_cgroups import loop_device_fixture  # noqa: F401
