"""Each runtime starts when a test first needs it, and loses its containers after every test."""

import secrets

import pytest

from installed_service import InstalledService
from node_runtimes import Ctr, Docker, Podman


@pytest.fixture(scope="session")
def installed_service():
    return InstalledService()


@pytest.fixture
def service_with(installed_service):
    """Takes the arguments of reconfigure(), and returns the service restarted with them."""
    def configured(drop_in="", **settings):
        installed_service.reconfigure(drop_in, **settings)
        return installed_service

    yield configured
    print(installed_service.journal())  # pytest shows it if the test has failed


@pytest.fixture
def service(installed_service):
    """cgmeter.service, as shipped. It goes on running from one test to the next."""
    installed_service.restore()
    yield installed_service
    print(installed_service.journal())


@pytest.fixture
def name():
    """A container's name that no earlier test has used, whose series may linger."""
    return f"web-{secrets.token_hex(4)}"


@pytest.fixture(scope="session")
def dockerd(image_archive):
    return Docker(image_archive)


@pytest.fixture
def docker_with(dockerd):
    """Takes the keys of daemon.json, and returns a Docker that runs with them."""
    def configured(settings):
        dockerd.configure(settings)
        return dockerd

    yield configured
    dockerd.remove_all()


@pytest.fixture
def docker(docker_with):
    return docker_with({})


@pytest.fixture
def snapshotter(docker_with):
    """Docker on containerd's image store, which is the default from version 29."""
    return docker_with({"features": {"containerd-snapshotter": True}})


@pytest.fixture(scope="session")
def loaded_podman(image_archive):
    return Podman(image_archive)


@pytest.fixture
def podman(loaded_podman):
    yield loaded_podman
    loaded_podman.remove_all()


@pytest.fixture(scope="session")
def containerd(image_archive):
    return Ctr(image_archive)


@pytest.fixture
def ctr(containerd):
    yield containerd
    containerd.remove_all()


@pytest.fixture
def runtime(request):
    """For tests that are parametrised indirectly over `docker`, `podman` and `ctr`."""
    return request.getfixturevalue(request.param)
