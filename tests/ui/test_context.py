"""The context length of paged attention, typed in the explorer."""

from tests.ui.driving import exploring

HEADER = "Name,Type,Accelerator Core,Start Time(us),Duration(us),Input Shapes,Input Data Types,Output Shapes"
PAGED = '"6,32,128;900,128,512;900,128,512;6,64",BF16;BF16;BF16;INT32,"6,32,128",BF16'


async def test_s_asks_for_the_context_of_paged_attention(tmp_path):
    row = f"paged,FusedInferAttentionScore,MIX_AIC,1000,40,{PAGED}"
    (tmp_path / "kernel_details.csv").write_text(f"{HEADER},Output Data Types\n{row}\n")
    async with exploring(tmp_path, soc="Ascend910B2") as user:
        await user.press("S")
        await user.type("many", "enter")
        await user.sees("is no context length")
        await user.press("ctrl+u")
        await user.type("2,000", "enter")
        await user.sees("floor about")
        assert user.app.explorer.subject.assessment.stats.floor.work.weight_bytes == 6 * 2000 * 2048
