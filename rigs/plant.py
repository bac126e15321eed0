"""Config tables for simulated assets that learn and alert within seconds."""


def simulated(name, *, fault_after_s=None, asset="", seed=0):
    fault = f'fault = "outer_race"\nfault_after_s = {fault_after_s}' if fault_after_s else ""
    return f"""
        [sources.{name}]
        plugin = "simulator"
        sample_rate = 20000
        seed = {seed}
        {fault}
        [assets.{name}]
        rpm = 1770
        bearing = "6205"
        baseline.learn_s = 6
        alerts = {{ raise_s = 3, clear_s = 600 }}
        acoustic = {{ source = "{name}", hop_s = 0.25 }}
        {asset}
    """
