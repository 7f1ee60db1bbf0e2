"""A finned heat sink in a duct: a small simulator to try `somrbf campaign` on. Lengths are in millimetres."""

import math

WIDTH, LENGTH, BASE = 0.06, 0.08, 0.003
# Conductivity in W/(m K), and density in g/m³.
METALS = {"aluminium": (200.0, 2.7e6), "copper": (390.0, 8.9e6)}


def simulate(fins, thickness, height, flow, metal, power, fidelity=1):
    """`flow` is in litres a second. At fidelity 0, a fin is as hot as its root, and the air stays cool."""
    conductivity, density = METALS[metal]
    thickness, height, flow = thickness / 1000, height / 1000, flow / 1000
    gap = (WIDTH - fins * thickness) / (fins - 1)
    if gap < 0.0005:
        raise ValueError("the fins are too close to mesh")
    speed, diameter = flow / ((fins - 1) * gap * height), 2 * gap * height / (gap + height)
    entry = speed * diameter**2 / (1.6e-5 * LENGTH)
    transfer = 0.026 / diameter * (7.5**3 + 0.55**3 * entry**1.5) ** (1 / 3)
    reach = height * math.sqrt(2 * transfer / (conductivity * thickness))
    conductance = transfer * 2 * fins * height * LENGTH
    if fidelity:
        air = 1170 * flow
        conductance = air * (1 - math.exp(-conductance * math.tanh(reach) / reach / air))
    drop = 0.58 * speed**2 * (1 + math.hypot(96 / entry, 13.8 / math.sqrt(entry)))
    return {
        "temperature": 25 + power / conductance,
        "mass": density * LENGTH * (WIDTH * BASE + fins * thickness * height),
        "fan": drop * flow,
    }
