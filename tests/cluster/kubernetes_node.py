"""A one-node Kubernetes cluster on containerd, inside the namespaces of harness/isolation.sh.

Tests run on the node itself, so pod addresses are reachable. There is no kube-proxy and no DNS.
"""

import contextlib
import json
import secrets
import ssl
from pathlib import Path

from harness import CgroupTree, Scrape, Service, fetch, output_of, require_program, wait_until
from harness.containerd import Containerd
from harness.images import write_busybox_image

NODE_NAME = "node-1"
NODE_ADDRESS = "10.200.0.1"
API_SERVER = f"https://{NODE_ADDRESS}:6443"
KUBELET = "http://127.0.0.1:10255"
BUSYBOX_IMAGE = "localhost/busybox:test"
PAUSE_IMAGE = "localhost/pause:test"

# The kubelet sets these machine-wide values unless they already read as it wants.
_KUBELET_SYSCTLS = {
    "vm/overcommit_memory": 1, "vm/panic_on_oom": 0, "kernel/panic": 10, "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1000000, "kernel/keys/root_maxbytes": 25000000,
}
_CRI_CONFIG = """
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{pause}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{cni}" }}
"""
# IPv6 is turned off on the pods' network, because its chatter never lets a packet count rest.
_IPV6_DEFAULT = Path("/proc/sys/net/ipv6/conf/default/disable_ipv6")
_POD_SYSCTLS = {"net.ipv6.conf.eth0.disable_ipv6": "1"} if _IPV6_DEFAULT.exists() else {}
_POD_NETWORK = {
    "cniVersion": "0.4.0", "name": "pods",
    "plugins": [{"type": "bridge", "bridge": "cni0", "isGateway": True,
                 "ipam": {"type": "host-local", "subnet": "10.201.0.0/22",
                          "routes": [{"dst": "0.0.0.0/0"}]}},
                {"type": "tuning", "sysctl": _POD_SYSCTLS},
                {"type": "portmap", "capabilities": {"portMappings": True}}],
}


class Cluster:
    """`kubeconfig` is an administrator's; `cgroups` is the tree that holds every pod."""

    def __init__(self, directory):
        self.directory = Path(directory)
        self.kubeconfig = self.directory / "kubeconfig"
        self.ca_file = self.directory / "server.crt"
        self.token = secrets.token_hex(16)
        self.cgroups = self.containerd = self.kubelet = None
        self._key_file = self.directory / "server.key"
        self._stack = contextlib.ExitStack()

    def __enter__(self):
        with contextlib.ExitStack() as self._stack:
            self.cgroups = self._stack.enter_context(CgroupTree())
            self._prepare_node()
            self._write_credentials()
            self._start_containerd()
            self._start_control_plane()
            self._start_kubelet()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def kubectl(self, *args, stdin=None):
        return output_of("kubectl", f"--kubeconfig={self.kubeconfig}",
                         f"--cache-dir={self.directory}/cache", *args, stdin=stdin)

    def get(self, *args):
        """`kubectl get`, parsed."""
        return json.loads(self.kubectl("get", "--output=json", *args))

    def apply(self, *objects):
        self.kubectl("apply", "--filename=-",
                     stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def create_namespace(self, name):
        """Pods are refused until their namespace has its service account."""
        self.kubectl("create", "namespace", name)
        self.kubectl("wait", f"--namespace={name}", "--for=create", "serviceaccount/default",
                     "--timeout=120s")

    def wait_for_pods(self, namespace, count, timeout=120):
        """Returns the namespace's pods once `count` of them are ready."""
        def ready_pods():
            pods = [pod for pod in self.get("pods", f"--namespace={namespace}")["items"]
                    if any(condition["type"] == "Ready" and condition["status"] == "True"
                           for condition in pod["status"].get("conditions", []))]
            return pods if len(pods) >= count else None

        try:
            return wait_until(ready_pods, f"{count} ready pods in {namespace}", timeout, interval=1)
        except TimeoutError as error:
            events = self.kubectl("get", "events", f"--namespace={namespace}")
            raise TimeoutError(f"{error}\n{events}") from None

    def import_image(self, archive):
        """Loads a Docker or OCI archive under the name that it holds."""
        self.containerd.ctr("k8s.io", "images", "import", archive)

    def kubelet_scrape(self):
        """The answer of the cAdvisor inside the kubelet. Its samples are up to 20 s old."""
        return Scrape(fetch(f"{KUBELET}/metrics/cadvisor").body, ours=False)

    def _write(self, name, content):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def _start(self, program, *flags):
        service = Service([require_program(program), *flags]).start()
        self._stack.callback(service.kill)  # nothing is worth a graceful shutdown's time
        return service

    def _prepare_node(self):
        if _IPV6_DEFAULT.exists():
            _IPV6_DEFAULT.write_text("1")  # in this network namespace only
        output_of("ip", "link", "add", "eth0", "type", "veth", "peer", "name", "veth-uplink")
        output_of("ip", "address", "add", f"{NODE_ADDRESS}/24", "dev", "eth0")
        for link in ("eth0", "veth-uplink"):
            output_of("ip", "link", "set", link, "up")
        for name, value in _KUBELET_SYSCTLS.items():
            if Path("/proc/sys", name).exists():
                output_of("mount", "--bind", self._write(f"sysctl/{name}", f"{value}\n"),
                          f"/proc/sys/{name}")

    def _write_credentials(self):
        output_of("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2",
                  "-subj", "/CN=cluster", "-addext", f"subjectAltName=IP:{NODE_ADDRESS}",
                  "-keyout", self._key_file, "-out", self.ca_file)
        self._write("kubeconfig", {
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {
                "server": API_SERVER, "certificate-authority": str(self.ca_file)}}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
        }).chmod(0o600)

    def _start_containerd(self):
        cni = self._write("cni/pods.conflist", _POD_NETWORK).parent
        self.containerd = self._stack.enter_context(
            Containerd(cri=_CRI_CONFIG.format(pause=PAUSE_IMAGE, cni=cni)))
        for name in (PAUSE_IMAGE, BUSYBOX_IMAGE):
            self.import_image(write_busybox_image(self.directory / "image.tar", name))

    def _start_control_plane(self):
        self._start("etcd", "--data-dir=/var/lib/etcd", "--unsafe-no-fsync", "--log-level=warn")
        tokens = self._write("tokens.csv", f"{self.token},admin,admin,system:masters\n")
        server = self._start(
            "kube-apiserver", "--etcd-servers=http://127.0.0.1:2379",
            f"--advertise-address={NODE_ADDRESS}", "--service-cluster-ip-range=10.202.0.0/24",
            f"--tls-cert-file={self.ca_file}", f"--tls-private-key-file={self._key_file}",
            f"--token-auth-file={tokens}", "--authorization-mode=RBAC", "--allow-privileged",
            f"--service-account-issuer={API_SERVER}",
            f"--service-account-key-file={self._key_file}",
            f"--service-account-signing-key-file={self._key_file}",
            "--kubelet-preferred-address-types=InternalIP")
        tls = ssl.create_default_context(cafile=self.ca_file)
        server.wait_for(lambda: fetch(f"{API_SERVER}/readyz", tls=tls).status == 200,
                        "the API server", timeout=180)
        common = [f"--kubeconfig={self.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        self._start("kube-scheduler", *common)
        self._start("kube-controller-manager", *common, f"--root-ca-file={self.ca_file}",
                    f"--service-account-private-key-file={self._key_file}",
                    f"--flex-volume-plugin-dir={self.directory}/plugins")

    def _start_kubelet(self):
        config = self._write("kubelet.json", {
            "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
            "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
            "authorization": {"mode": "AlwaysAllow"},
            "readOnlyPort": 10255,
            "cgroupDriver": "cgroupfs",
            "cgroupRoot": self.cgroups.id,
            "failSwapOn": False,
            "oomScoreAdj": 0,
            "makeIPTablesUtilChains": False,
            "imageGCHighThresholdPercent": 100,
            "evictionHard": {"memory.available": "1Mi"},
            "resolvConf": "",
            "volumePluginDir": f"{self.directory}/plugins",
            "maxPods": 250,
            "volumeStatsAggPeriod": "10s",
        })
        self.kubelet = self._start("kubelet", f"--config={config}", f"--node-ip={NODE_ADDRESS}",
                                   f"--kubeconfig={self.kubeconfig}",
                                   f"--hostname-override={NODE_NAME}")
        self.kubelet.wait_for(self._node_takes_pods, "a ready node", timeout=180)

    def _node_takes_pods(self):
        tls = ssl.create_default_context(cafile=self.ca_file)
        reply = fetch(f"{API_SERVER}/api/v1/nodes/{NODE_NAME}", tls=tls,
                      headers={"Authorization": f"Bearer {self.token}"})
        return reply.status == 200 and not json.loads(reply.body)["spec"].get("taints")
