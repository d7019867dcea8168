"""The command that describes the installation."""

from layerloom.cli import output
from layerloom.cli.options import AsJson


def doctor(as_json: AsJson = False) -> None:
    """Show versions, devices, why a GPU is not in use, and missing system libraries."""
    from layerloom.workflows.doctor import diagnose
    from layerloom.workflows.system_libraries import install_advice

    found = diagnose()
    if as_json:
        output.print_json(found)
        return
    devices = [[f"device {name}", description] for name, description in found["devices"].items()]
    plugins = [[f"plug-in {e['package']}", e["adds"]] for e in found["plugins"] if not e["failure"]]
    versions = found["versions"].items()
    output.print_table([["system", found["system"]], *versions, *devices, *plugins])
    if found["why_no_gpu"]:
        print(f"\nNo GPU is in use: {found['why_no_gpu']}")
    if found["missing_packages"]:
        print(f"\n{install_advice(found['missing_packages'])}")
