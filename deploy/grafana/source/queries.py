"""PromQL for one line a container, on Kubernetes and on plain Docker hosts."""

from collections.abc import Callable
from dataclasses import dataclass
from textwrap import indent

LEGEND = "{{workload}} {{node}}"


@dataclass(frozen=True)
class Scope:
    """A kind of container: how to select it, and the labels that name it.

    No scope takes in a pod's own cgroup or any other parent, which would count its containers
    twice, nor the root, whose cpu-clock includes idle time.
    """

    matchers: str
    names: tuple[str, ...]
    job: str = "$job"
    detail: tuple[str, ...] = ()

    def select(self, family: str, matcher: str = "") -> str:
        matchers = [matcher, f'job="{self.job}"', 'node=~"$node"', self.matchers]
        return f"{family}{{{', '.join(filter(None, matchers))}}}"

    def aggregate(self, operator: str, expression: str) -> str:
        labels = ", ".join(("instance", "node", *self.names, *self.detail))
        return f"{operator} by ({labels}) ({expression})"

    def rate(self, family: str, matcher: str = "", window: str = "$__rate_interval") -> str:
        return self.aggregate("sum", f"rate({self.select(family, matcher)}[{window}])")

    def gauge(self, family: str, matcher: str = "") -> str:
        """Not a sum: the kubelet shows a restarted container beside its predecessor for a while."""
        return self.aggregate("max", self.select(family, matcher))

    def event(self, name: str, window: str = "$__rate_interval") -> str:
        return self.rate("container_perf_events_total", f'event="{name}"', window)

    def counted(self, name: str, window: str = "$__rate_interval") -> str:
        """A hardware event's rate, with no value where it was idle or had no counter."""
        return positive(self.event(name, window))


_IN_PODS = 'namespace=~"$namespace", pod=~"$pod"'
_POD_CONTAINER = f'{_IN_PODS}, container=~"$container", container!~"POD|", name!=""'
_POD_SANDBOX = f'{_IN_PODS}, pod!="", name!=""'
# Selecting a namespace or pod excludes these.
_PLAIN_CONTAINER = f'{_IN_PODS}, pod="", name=~"$container", name!=""'


def positive(expression: str) -> str:
    return f"({expression} > 0)"


def ratio(dividend: str, divisor: str) -> str:
    """No value, and so no NaN, where the divisor is 0."""
    return f"{dividend}\n/ {positive(divisor)}"


def first_of(*alternatives: str) -> str:
    return "(\n" + indent("\nor\n".join(alternatives), "  ") + "\n)"


def _named(formula: Callable[[Scope], str], *scopes: Scope) -> str:
    parts = []
    for scope in scopes:
        names = ", ".join(f'"{name}"' for name in scope.names)
        parts.append(f'label_join(\n{indent(formula(scope), "  ")},\n  "workload", "/", {names})')
    return "\nor\n".join(parts)


def per_container(formula: Callable[[Scope], str], job: str = "$job",
                  detail: tuple[str, ...] = ()) -> str:
    """`formula` for the chosen containers. `workload` is NAMESPACE/POD/CONTAINER, or the name."""
    return _named(formula, Scope(_POD_CONTAINER, ("namespace", "pod", "container"), job, detail),
                  Scope(_PLAIN_CONTAINER, ("name",), job, detail))


def per_network(formula: Callable[[Scope], str]) -> str:
    """The same for traffic, which a pod's containers share."""
    return _named(formula, Scope(_POD_SANDBOX, ("namespace", "pod")),
                  Scope(_PLAIN_CONTAINER, ("name",)))


def share_of_node(formula: Callable[[Scope], str]) -> str:
    """Each chosen container's part of what all containers on its node have, chosen or not."""
    whole = formula(Scope('name!=""', ()))
    return (f"(\n{indent(per_container(formula), '  ')}\n)\n"
            f"/ on (instance, node) group_left () {positive(whole)}")


def over(call: str, expression: str) -> str:
    """`call` is an aggregation up to its last argument, such as "sum(" or "topk(5,"."""
    return f"{call}\n{indent(expression, '  ')}\n)"


def top(expression: str) -> str:
    return over("topk($top,", expression)


def bottom(expression: str) -> str:
    return over("bottomk($top,", expression)
