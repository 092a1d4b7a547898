"""Fleet's ways to pick clusters, and to pace a change across them."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, model_validator

from boatyard.spec.labels import LabelKey, Labels, LabelValue
from boatyard.spec.problems import Invalid
from boatyard.spec.values import AmountOrZero, Choice, Section


class Test(Choice):
    IN = "In"
    NOT_IN = "NotIn"
    EXISTS = "Exists"
    DOES_NOT_EXIST = "DoesNotExist"


class Expression(Section):
    key: LabelKey
    """The label that is tested."""
    operator: Test
    """Whether the label must have one of `values`, have none of them, be there, or be absent."""
    values: list[LabelValue] = Field(default_factory=list)
    """For In and NotIn only."""

    @model_validator(mode="after")
    def _has_values_if_it_compares(self) -> Self:
        if bool(self.values) != (self.operator in (Test.IN, Test.NOT_IN)):
            advice = "give values for In and NotIn, and none for Exists and DoesNotExist"
            raise Invalid(f"the values do not fit the operator {self.operator}", advice)
        return self

    def holds(self, labels: Mapping[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in (Test.IN, Test.EXISTS))


class LabelSelector(Section):
    """An empty one matches everything."""

    match_labels: Labels = Field(default_factory=dict)
    """Each must be there, with this value."""
    match_expressions: list[Expression] = Field(default_factory=list)
    """Each must hold too."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        is_labelled = self.match_labels.items() <= labels.items()
        return is_labelled and all(each.holds(labels) for each in self.match_expressions)


class Criteria(Section):
    """All that are given must hold. With none, no cluster matches."""

    name: str = ""
    """Only for whoever reads the file. It picks no cluster."""
    cluster_name: str = ""
    """Picks the one cluster of this name."""
    cluster_selector: LabelSelector | None = None
    """Picks clusters by their labels. An empty one picks all."""
    cluster_group: str = ""
    """Picks the clusters of this ClusterGroup, or of this class."""
    cluster_group_selector: LabelSelector | None = None
    """Picks the clusters of the groups that have these labels."""


class Partition(Criteria):
    max_unavailable: AmountOrZero | None = None
    """How many of its clusters may take the change at once. By default, as the strategy has it."""


class RolloutStrategy(Section):
    max_unavailable: AmountOrZero = "100%"
    """How many clusters may take the change at once: a count, or a percentage."""
    max_unavailable_partitions: AmountOrZero = 0
    """How many partitions may have more clusters to go than that, before the next must wait."""
    auto_partition_size: AmountOrZero = "25%"
    """With no `partitions`, how many clusters make one, in the order of their names. 0 makes one of
    all."""
    auto_partition_threshold: int = 200
    """With fewer clusters than this, they are not divided by `autoPartitionSize`."""
    max_new: int = Field(default=50, ge=1)
    """Has no effect."""
    partitions: list[Partition] = Field(default_factory=list)
    """Groups of clusters that go in this order. A cluster that is in none gets no update."""
