"""yoke check compares the speeds of twins, which other work on the GPU would disturb."""

# ctest: cpu=1 gpu=1 alone

from support import DEVICE, main
from test_check import ALONE, Check, findings, label, verdicts


class Speeds(Check):
    def test_every_device_and_pair_passes_with_no_warning(self):
        report = self.check("", code=0)
        self.assertEqual((report["schema"], report["task"], report["devices"]), (1, "check", [DEVICE] * 3))
        self.assertEqual((report["failures"], report["warnings"]), ([], []))
        self.expect_sound(report, range(3))
        self.assertEqual([verdicts(one)["speed"] for one in report["partitions"]], ["passed"] * 3)
        self.assertEqual(
            [(pair["from"], pair["to"], pair["verdict"]) for pair in report["pairs"]],
            [(a, b, "passed") for a in range(3) for b in range(3) if a != b],
        )
        self.assertEqual(verdicts(report["together"]), dict.fromkeys(["open", *ALONE[-3:]], "passed"))

    def test_a_slow_device(self):
        report = self.check("slow=2", code=0)
        ((blamed, message),) = findings(report, "warnings").items()
        self.assertEqual(blamed, (label(2), "speed"))
        self.assertIn("is slow", message)


main()
