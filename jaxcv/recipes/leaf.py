from jaxcv.recipes.classical import RbfSvm


class Leaf(RbfSvm):
    name = "leaf"
