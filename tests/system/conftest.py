from real_cgroups import loop_device_fixture  # noqa: F401
from web_site import pki_fixture, site_fixture  # noqa: F401
