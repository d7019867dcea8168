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
        of_classes = site.wanted and site.wanted.of_classes and given.width > 1
        return Plan(
            TensorType((given.width,), per_node=given.per_node),
            "ClassVote()" if of_classes else "NumberVote()",
            penalty="{module}.disagreement({0})",
            definition=_CLASS_VOTE if of_classes else _NUMBER_VOTE,
            summary=f"Vote of {given.shape[0]}",
        )
