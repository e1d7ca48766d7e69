"""Values are masked by their names, and a kernel's own words are left alone."""

import pytest

from npu_tui.model.recipe import Recipe
from npu_tui.model.secrets import Secrets, masked, masked_recipe, masked_words, unmasked_recipe

RECIPE = Recipe(
    command=("./run", "--token", "two words", "--max-tokens", "64", "--db-password=p w", "--api-key", "k"),
    environment={
        "API_KEY": "sk-live-1",
        "TILING_KEY": "3",
        "HF_TOKEN": "$MINE",
        "URL": "http://a:hunter2@b/",
    },
    build="OBS_SK=abcdefgh make TILE=8",
)


@pytest.mark.parametrize(
    "line",
    [
        "API_KEY=§ ./run",
        "export WANDB_KEY='§'",
        "./run --env=HF_TOKEN=§ -x",
        "./run --auth-token § --size 8",
        "cmake -DDB_PASSWORD=§ ..",
        '+AWS_SECRET_ACCESS_KEY = "§"',
        '+api_key: str = "§"  # ours',
        '-const char kApiKey[] = "§";',
        '+os.environ["HF_TOKEN"] = "§"',
        '+os.environ.setdefault("GITHUB_TOKEN", "§")',
        '+login(token="§")',
        '#define LICENSE_KEY "§"',
        "set(DEPLOY_TOKEN §)",
        '{"password": "§", "size": 8}',
        "password: §",
        'self.secret_key = f"§"',
        '+PASSWORD = (\n+    "§"\n+)',
        'API_KEYS = ["§", "§"]',
        'static const std::string kPassword{"§"};',
        'std::string secret("§");',
        'auto apiKey = std::string("§");',
        "['./run', '--hf-token', '§', '--size', '8']",
        '密码 = "§"',
        "PGPASSWORD := §",
        "git clone https://me:§@example.org/a.git",
        "curl -H 'Authorization: Bearer §'",
    ],
)
@pytest.mark.parametrize("value", ["hunter", "sk-AbC/123+x=="])
def test_a_value_is_masked_by_its_name(line, value):
    if "://" in line:
        value = value.replace("/", "")
    shown = masked(line.replace("§", value))
    assert value not in shown
    assert shown.replace("*** ***", "Bearer ***") == line.replace("§", "***")
    assert masked(shown) == shown


@pytest.mark.parametrize(
    "line",
    [
        "auto key = keyGm[offset];",
        "attention(query=q, key=k_cache, token=token)",
        '@triton.autotune(configs, key=["M", "N"])',
        "constexpr int TILING_KEY = 10001;",
        "TILING_KEY=abc --max-tokens 64 --num-token=8 --tokenizer llama",
        "PASS: test_add",
        'sorted(rows, key=itemgetter("name")); add_argument("--token", "-t")',
        'eos_token = "</s>"',
        "int sk = shape.sk; PWD=/home/me",
        "[INFO] check: PASS, 12 tokens: 3 ms per token: 0.25",
        'api_key = os.environ["API_KEY"]',
        "API_KEY=$API_KEY --password-file /etc/p",
    ],
)
def test_the_words_of_a_kernel_stay(line):
    assert masked(line) == line


def test_a_shell_command_keeps_its_other_words():
    assert masked_words(["bash", "-c", "TOKEN=abc123 make -j"])[2] == "TOKEN=*** make -j"


def test_a_known_value_is_masked_wherever_it_stands():
    secrets = Secrets([RECIPE], {"MINE_SECRET": "from-the-shell", "USE_KEY": "always"})
    printed = "using sk-live-1, hunter2, abcdefgh, two words and from-the-shell, always"
    assert secrets.mask(printed) == "using ***, ***, ***, *** and ***, always"


def test_a_recipe_is_shown_masked_and_gets_its_values_back():
    shown = masked_recipe(RECIPE)
    assert " ".join(shown.command) == "./run --token *** --max-tokens 64 --db-password=*** --api-key ***"
    assert list(shown.environment.values()) == ["***", "3", "$MINE", "http://a:***@b/"]
    assert shown.build == "OBS_SK=*** make TILE=8"
    assert unmasked_recipe(shown, RECIPE) == RECIPE
