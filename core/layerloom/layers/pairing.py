"""Layers for networks that learn by comparing samples with each other."""

from layerloom.layers.base import Family, Layer, Plan, Port, Site, code
from layerloom.layers.faults import Fault
from layerloom.project.settings import setting


class StopGradient(Layer):
    """Passes values on, and no gradient back. The layers before it do not learn from what comes
    after it."""

    key = "stop_gradient"
    synonyms = ("detach",)
    title = "Stop gradient"
    stem = "stop"
    family = Family.MERGE
    formula = "y = x; ∂y/∂x = 0"
    arrangement = "any"
    skips_padding = True
    keeps_width = True

    def plan(self, site: Site) -> Plan:
        return Plan(site.input, call="{0}.detach()")


_RANDOM_VIEW = '''
class RandomView(nn.Module):
    """Crops, mirrors and relights each image in its own way. Predictions see it unchanged."""

    sets_the_task = True  # so it stays random in validation

    def __init__(self, crop: float, colour: float, flip: bool = True) -> None:
        super().__init__()
        self.crop, self.colour, self.flip = crop, colour, flip

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        draws = 2 * torch.rand(7, len(x), device=x.device) - 1
        width, height = 1 - self.crop * draws[:2].abs()
        across, down, zero = (1 - width) * draws[2], (1 - height) * draws[3], 0 * width
        width = width.copysign(draws[4]) if self.flip else width
        moves = torch.stack([width, zero, across, zero, height, down], dim=1).view(-1, 2, 3)
        grid = F.affine_grid(moves, list(x.shape), align_corners=False)
        x = F.grid_sample(x.float(), grid.float(), padding_mode="border", align_corners=False)
        contrast, brightness = self.colour * draws[5:, :, None, None, None]
        spread = x.detach().std((1, 2, 3), correction=0, keepdim=True)
        return (1 + contrast) * x + brightness * spread
'''


class RandomView(Layer):
    """Crops, mirrors and relights each image at random. Two of these on one Input give the pairs
    that a Contrastive loss compares. Predictions see the image unchanged."""

    key = "random_view"
    synonyms = ("augment",)
    title = "Random view"
    stem = "view"
    family = Family.REGULARISATION
    formula = "y = contrast · crop(x) + brightness"
    keeps_width = True
    wraps = True
    is_random = True

    crop: float = setting(0.4, "The largest share of each side to cut away.", low=0, high=0.9)
    colour: float = setting(
        0.6, "How far contrast and brightness may change.", label="Relight", low=0, high=0.9
    )
    flip: bool = setting(True, "Mirror half of the images from left to right.")

    def plan(self, site: Site) -> Plan:
        if len(site.input.shape) != 3:
            raise Fault(f"needs an image (channels × height × width) but gets {site.inputs[0]}.")
        module = code("RandomView", self.crop, self.colour, flip=(self.flip, True))
        return Plan(site.input, module, definition=_RANDOM_VIEW)


_PARTNERS = '''
class Partners(nn.Module):
    """For each sample, a random other one of its class in the batch, and one of another class."""

    sets_the_task = True  # so it stays random in validation

    def forward(self, x: Tensor, classes: Tensor) -> tuple[Tensor, Tensor]:
        if not self.training:
            return x, x
        alike = (classes @ classes.T > 0).float()
        draws = torch.rand_like(alike)
        # A sample is its own partner only if it is alone in its class.
        same = (draws + 2 * alike - torch.eye(len(x), device=x.device)).argmax(1)
        other = (draws - 2 * alike).argmax(1)
        return x.index_select(0, same), x.index_select(0, other)
'''


class Partners(Layer):
    """Picks for each sample another of the same class, and one of another class, from its batch.
    Wire a Target into "classes". When predicting, both are the sample itself."""

    key = "partners"
    synonyms = ("pairs", "triplets", "siamese")
    title = "Partners"
    family = Family.MERGE
    formula = "same = x[j], other = x[k], where class j = class i ≠ class k"
    inputs = (Port("in"), Port("classes"))
    outputs = (Port("same"), Port("other"))
    arrangement = "any"
    is_random = True

    def plan(self, site: Site) -> Plan:
        classes = site.inputs[1]
        if classes.type.spatial or classes.type.width < 2:
            raise Fault(f"needs 0 or 1 for each of several classes but gets {classes}.")
        return Plan(
            site.input,
            "Partners()",
            call="{module}({0}, {1})",
            definition=_PARTNERS,
            further_outputs=(site.input,),
        )
