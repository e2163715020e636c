"""The lines here are made up, in the formats that the boards print."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edgeocr.devices.power import total_watts
from edgeocr.devices.tegrastats import parse_power_mode, parse_tegrastats
from edgeocr.devices.thermal import hottest

LINES = {
    "Nano": (
        "RAM 912/3956MB (lfb 501x4MB) SWAP 3/1978MB (cached 0MB) IRAM 0/252kB(lfb 252kB) "
        "CPU [9%@921,4%@921,off,off] EMC_FREQ 2% GR3D_FREQ 7% PLL@30.5C CPU@34C PMIC@100C "
        "GPU@33.5C AO@39C thermal@33.75C POM_5V_IN 2410/2100 POM_5V_GPU 120/90 POM_5V_CPU 480/400",
        2.41,
        39,
    ),
    "TX2": (
        "RAM 700/7860MB (lfb 1500x4MB) CPU [1%@345,off,off,0%@345,0%@345,2%@345] BCPU@36.5C "
        "GPU@-256C PMIC@100C Tboard@33C VDD_SYS_GPU 150/150 VDD_IN 1820/1930 VDD_SYS_CPU 230/250",
        1.82,
        36.5,
    ),
    "AGX Xavier": (
        "RAM 980/15700MB (lfb 3000x4MB) SWAP 0/7850MB (cached 0MB) CPU [3%@1190,0%@1190] "
        "EMC_FREQ 1% GR3D_FREQ 0% AO@35.5C GPU@37C iwlwifi@44C Tdiode@38.25C PMIC@100C "
        "GPU 900/800 CPU 600/500 SOC 2000/1900 CV 0/0 VDDRQ 300/200 SYS5V 2200/2100",
        6.0,
        38.25,
    ),
    "Orin Nano, JetPack 6": (
        "02-03-2025 10:11:12 RAM 3100/7620MB (lfb 20x2MB) SWAP 10/3810MB (cached 1MB) "
        "CPU [40%@1510,35%@1510] EMC_FREQ 20%@2133 GR3D_FREQ 80%@[624] NVDEC off VIC off APE 200 "
        "cpu@57.125C soc2@55.5C gpu@58.062C tj@58.062C "
        "VDD_IN 10250mW/9800mW VDD_CPU_GPU_CV 3900mW/3700mW VDD_SOC 2500mW/2400mW",
        10.25,
        58.062,
    ),
    "Orin Nano, JetPack 7.2": (
        "08-01-2026 09:00:01 RAM 2100/7486MB (lfb 40x4MB) CPU [1%@729,3%@729] EMC_FREQ 4%@665 "
        "GR3D_FREQ 0%@[305] NVDEC0 off APE 200 cpu@44.5C/61.25C gpu@45.187C/63C tj@45.187C/63C "
        "VDD_IN 3700mW/5100mW/9900mW VDD_CPU_GPU_CV 560mW/900mW/4000mW VDD_SOC 900mW/950mW/990mW",
        3.7,
        45.187,
    ),
    "Thor": (
        "04-05-2026 18:00:00 RAM 3000/125772MB (lfb 5x4MB) CPU [0%@972,1%@972] "
        "GR3D_FREQ @[314,314,314] cpu@35.5C tj@35.75C soc012@34.25C soc345@34C VDD_GPU 0mW/0mW "
        "VDD_CPU_SOC_MSS 5100mW/5100mW VIN_SYS_5V0 5300mW/5300mW VIN 18200mW/9100mW",
        18.2,
        35.75,
    ),
    "AGX Orin, JetPack 7.2": (
        "07-01-2026 08:00:00 RAM 9000/62817MB (lfb 2x2MB) CPU [20%@2201,5%@2201] EMC_FREQ 3%@3199 "
        "GR3D_FREQ 30%@[1300,1300] NVDLA0 off PVA0_FREQ off APE 174 cpu@51.5C/55C gpu@48C/50C "
        "VDD_GPU_SOC 6000mW/5000mW/7000mW VDD_CPU_CV 3000mW/2000mW/4000mW "
        "VIN_SYS_5V0 5500mW/5400mW/5600mW",
        14.5,
        51.5,
    ),
    "AGX Orin, JetPack 5": (
        "RAM 2000/30536MB (lfb 6000x4MB) CV0@-256C CPU@47.5C GPU@-256C VDD_GPU_SOC 2400mW/2400mW "
        "VDD_CPU_CV 400mW/400mW VIN_SYS_5V0 3200mW/3200mW NC 70mW/70mW "
        "VDDQ_VDD2_1V8AO 500mW/500mW NC 0mW/0mW",
        6.0,
        47.5,
    ),
    "no rails for this user": ("RAM 900/3956MB SWAP 0/1978MB GPU@-256C PMIC@100C", None, None),
    "below freezing": ("cpu@-12.5C gpu@-14C VDD_IN 0mW/0mW", None, -12.5),
}


@pytest.mark.parametrize(("line", "watts", "celsius"), LINES.values(), ids=LINES)
@pytest.mark.parametrize("ending", ["", "\n", " \r\n"])
def test_every_format(line, watts, celsius, ending):
    parsed = parse_tegrastats(line + ending)
    assert total_watts(parsed.watts) == pytest.approx(watts)
    assert hottest(parsed.celsius) == celsius


@given(
    st.dictionaries(
        st.sampled_from(["VIN", "GPU", "SYS5V", "VDD_CPU_CV"]), st.integers(0, 200_000)
    ),
    st.sampled_from(["{}/1", "{}mW/1mW", "{}mW/1mW/2mW"]),
)
def test_the_first_value_of_each_rail_is_taken(rails, form):
    fields = [f"{name} {form.format(milliwatts)}" for name, milliwatts in rails.items()]
    parsed = parse_tegrastats(" ".join(["RAM 5/9MB GPU@40C", *fields]))
    assert parsed == ({name: value / 1000 for name, value in rails.items()}, {"GPU": 40})


@given(st.sampled_from([line for line, *_ in LINES.values()]), st.integers(0, 300))
def test_a_line_cut_short_gives_no_wrong_value(line, length):
    whole, cut = parse_tegrastats(line), parse_tegrastats(line[:length])
    assert all(whole.watts[rail] == watts for rail, watts in cut.watts.items() if rail != "NC")
    assert cut.celsius.items() <= whole.celsius.items()


@pytest.mark.parametrize(
    ("output", "mode"),
    [
        ("NV Power Mode: MODE_15W\n2\n", "MODE_15W"),
        ("NVPM WARN: fan mode is not set!\r\nNV Power Mode: MAXN_SUPER\r\n2\r\n", "MAXN_SUPER"),
        ("NV Fan Mode:quiet\nNV Power Mode: MODE 15W 6CORE\n2", "MODE 15W 6CORE"),
        ("NVPM ERROR: null input file!\n", None),
    ],
)
def test_power_modes(output, mode):
    assert parse_power_mode(output) == mode
