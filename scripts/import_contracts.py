"""A contract for import-linter, whose wildcards cannot match a leading underscore."""

from importlinter import Contract, ContractCheck, output


class PrivateModules(Contract):
    """A module such as ``embryokit.io._files`` is imported only from within ``embryokit.io``."""

    def check(self, graph, verbose):
        faults = []
        for module in sorted(graph.modules):
            owner = module.rpartition("._")[0] or "embryokit"
            for importer in sorted(graph.find_modules_that_directly_import(module)):
                if not f"{importer}.".startswith(f"{owner}."):
                    faults.append(f"{importer} -> {module}")
        return ContractCheck(kept=not faults, metadata={"faults": faults})

    def render_broken_contract(self, check):
        for fault in check.metadata["faults"]:
            output.print_error(fault)
