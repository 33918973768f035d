"""Helpers shared by the Python suites."""

from .cgroups import Cgroup, CgroupTree, Hierarchy, hierarchies
from .daemon import Daemon, binary, run_cgmeter, why
from .exposition import ExpositionError, Family, Sample, Scrape
from .http import Response, fetch, free_port
from .polling import wait_until
from .prometheus import Prometheus, VictoriaMetrics, relabel_configs
from .requirements import require_isolation, require_program, require_root
from .service import Service, output_of

__all__ = [
    "Cgroup", "CgroupTree", "Daemon", "ExpositionError", "Family", "Hierarchy", "Prometheus",
    "Response", "Sample", "Scrape", "Service", "VictoriaMetrics", "binary", "fetch", "free_port",
    "hierarchies", "output_of", "relabel_configs", "require_isolation", "require_program",
    "require_root", "run_cgmeter", "wait_until", "why",
]
