"""Several networks trained side by side, drawn once between two nodes."""

from layerloom.layers.base import Family, Layer, Plan, Site
from layerloom.layers.faults import Dissolve, Fault
from layerloom.layers.tensor_type import TensorType
from layerloom.project.settings import setting


class Ensemble(Layer):
    """Gives a copy of its input to each of several members. From here to a Vote, every Linear and
    Periodic layer has separate weights for each member."""

    key = "ensemble"
    title = "Ensemble"
    synonyms = ("committee", "members", "bagging")
    family = Family.MERGE
    formula = "y[member] = x"

    members: int = setting(16, "How many networks learn side by side.", high=256)

    def plan(self, site: Site) -> Plan:
        given = site.flat_input()
        return Plan(
            TensorType((self.members, given.width), "steps", per_node=given.per_node, members=True),
            call=f"{{0}}[:, None].repeat(1, {self.members}, 1)",
            summary=f"{self.members} members",
        )


# The members' mean loss is the loss of their mean plus a term that needs no target.
_CLASS_VOTE = '''
class ClassVote(nn.Module):
    """Predicts with the members' mean probabilities."""

    def forward(self, x: Tensor) -> Tensor:
        return x.mean(1) if self.training else F.log_softmax(x, dim=2).logsumexp(1)

    def disagreement(self, x: Tensor) -> Tensor:
        """With this, the cross-entropy of the mean is the mean of each member's own."""
        return (x.logsumexp(2).mean() - x.mean(1).logsumexp(1).mean()) * float(self.training)
'''
_NUMBER_VOTE = '''
class NumberVote(nn.Module):
    """Predicts the members' mean."""

    def forward(self, x: Tensor) -> Tensor:
        return x.mean(1)

    def disagreement(self, x: Tensor) -> Tensor:
        """With this, the squared error of the mean is the mean of each member's own."""
        return (x - x.mean(1, keepdim=True)).square().mean() * float(self.training)
'''
_LABEL_VOTE = '''
class LabelVote(nn.Module):
    """Predicts with the members' mean probability for each label."""

    def forward(self, x: Tensor) -> Tensor:
        if self.training:
            return x.mean(1)
        return (-F.softplus(-x)).logsumexp(1) - (-F.softplus(x)).logsumexp(1)

    def disagreement(self, x: Tensor) -> Tensor:
        """With this, the cross-entropy of the mean is the mean of each member's own."""
        return (F.softplus(x).mean() - F.softplus(x.mean(1)).mean()) * float(self.training)
'''
_VOTES = {
    "classes": ("ClassVote", _CLASS_VOTE),
    "numbers": ("NumberVote", _NUMBER_VOTE),
    "labels": ("LabelVote", _LABEL_VOTE),
}


class Vote(Layer):
    """Averages the answers of an Ensemble's members, whose chance errors then cancel. In training
    it adds their disagreement to the loss, so that each member learns as if it were alone."""

    key = "vote"
    title = "Vote"
    synonyms = ("ensemble average",)
    family = Family.MERGE
    formula = "y = mean of x[member]; loss += mean of the members' losses − loss of y"
    arrangement = "steps"
    keeps_width = True

    def plan(self, site: Site) -> Plan:
        given = site.input
        if not given.members:
            raise Fault(f"needs the members of an Ensemble but gets {site.inputs[0]}.", Dissolve())
        wanted = site.wanted.raw_kind if site.wanted else "numbers"
        if wanted == "classes" and given.width == 1:  # Two classes, as one yes or no.
            wanted = "labels"
        name, definition = _VOTES.get(wanted, _VOTES["numbers"])
        return Plan(
            TensorType((given.width,), per_node=given.per_node),
            f"{name}()",
            penalty="{module}.disagreement({0})",
            definition=definition,
            summary=f"Vote of {given.shape[0]}",
        )
