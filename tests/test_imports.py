"""import-linter holds the order of the parts; this holds that of the modules within them."""

import grimp
import networkx
import pytest


@pytest.mark.parametrize("package", ["layerloom", "layerloom_gui"])
def test_no_modules_import_each_other_in_a_circle(package):
    """Imports within functions count, and in the window so do those only for type checking."""
    only_run = package == "layerloom"
    found = grimp.build_graph(package, cache_dir=None, exclude_type_checking_imports=only_run)
    imports = {name: found.find_modules_directly_imported_by(name) for name in found.modules}
    groups = networkx.strongly_connected_components(networkx.DiGraph(imports))
    assert [group for group in groups if len(group) > 1] == []
