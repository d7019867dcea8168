"""import-linter holds the order of the parts; this holds that of the modules within them."""

import grimp
import networkx


def test_no_modules_import_each_other_in_a_circle():
    """Imports within functions count, as do those that are only for type checking."""
    found = grimp.build_graph("layerloom", "layerloom_gui", cache_dir=None)
    imports = {name: found.find_modules_directly_imported_by(name) for name in found.modules}
    groups = networkx.strongly_connected_components(networkx.DiGraph(imports))
    assert [group for group in groups if len(group) > 1] == []
