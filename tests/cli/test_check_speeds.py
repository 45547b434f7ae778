"""yoke check compares the speeds of twins, which other work on the GPU would disturb."""

# ctest: cpu=1 gpu=1 alone

from support import DEVICE, ON_GPU, main
from test_check import ALONE, TWO, Check, findings, verdicts


class Speeds(Check):
    def test_every_device_and_pair_passes_with_no_warning(self):
        report = self.check("", code=0, devices=TWO)
        self.assertEqual((report["schema"], report["task"], report["devices"]), (1, "check", [DEVICE] * 2))
        self.assertEqual(report["failures"], [])
        self.expect_sound(report, range(2))
        self.assertEqual(
            [(pair["from"], pair["to"], pair["link"], verdicts(pair)["signals"]) for pair in report["pairs"]],
            [(0, 1, "one device", "passed"), (1, 0, "one device", "passed")],
        )
        self.assertEqual(verdicts(report["together"]), dict.fromkeys(["open", *ALONE[-3:]], "passed"))
        # Other tests share the CPU meanwhile.
        if ON_GPU:
            self.assertEqual([x for x in findings(report, "warnings") if x[1] == "speed"], [])
            self.assertEqual(
                {verdicts(x)["speed"] for x in report["partitions"] + report["pairs"]}, {"passed"}
            )


main()
