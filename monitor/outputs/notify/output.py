"""The `[notify.NAME]` output. Every daemon imports this file, so it holds nothing else."""

from monitor.config.load import Config
from monitor.outputs.contract import Output


class NotifyOutput(Output):
    queued = True

    @classmethod
    def configured(cls, config: Config) -> dict[str, object]:
        if not config.notify:
            return {}
        from monitor.outputs.notify.sender import usable_url

        return {f"notify.{name}": (it, usable_url(it)) for name, it in config.notify.items()}

    async def run(self) -> None:
        from monitor.outputs.notify.delivery import Delivery

        await Delivery(self, *self.settings).run()

    async def stop(self) -> None:
        self.host.problems.by_part.pop(self.name, None)
