"""Times pretrained models through the real libraries: `python -m benchmarks.pretrained [--peaks]`.

It needs the libraries that `make ecosystem` installs, and downloads two small models.
"""

import argparse
import statistics

from tests.ecosystem import jobs

FIRST_EMBEDDING = """
from sentence_transformers import SentenceTransformer
model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", local_files_only=CACHED)
model.encode("The boiler knocks when the heating starts.")
"""
_TIMED = """
import statistics, time
def timed():
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
print(statistics.median([timed() for _ in range(6)][1:]))
"""
ENCODE = f"""{FIRST_EMBEDDING}
words = "a plumber will look at the radiators on friday because they knock when the heating starts".split() * 3
sentences = [" ".join(words[start % 7 : 12 + start % 37]) for start in range(256)]
work = lambda: model.encode(sentences)
{_TIMED}"""
IMPORTS = "from transformers import AutoModelForCausalLM, AutoTokenizer, LlamaForCausalLM"
GENERATE = f"""{IMPORTS}
name = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = AutoTokenizer.from_pretrained(name, local_files_only=CACHED)
model = AutoModelForCausalLM.from_pretrained(name, local_files_only=CACHED)
prompt = tokenizer("Here are ten tips for growing tomatoes in a small garden:", return_tensors="pt")
work = lambda: model.generate(**prompt, min_new_tokens=32, max_new_tokens=32, do_sample=False)
{_TIMED}"""
PROGRAMS = {
    "`encode` of 256 sentences with MiniLM": ENCODE,
    "Importing transformers' Llama": IMPORTS,
    "`generate` of 32 tokens with SmolLM2-135M, in bfloat16": GENERATE,
}


def run(side: str, program: str, is_cached: bool = True) -> tuple[float, float]:
    """The seconds that the program prints, or else its own, and its peak memory."""
    start = "import rushlight; rushlight.alias_torch()\n" if side == "rushlight" else ""
    result = jobs.run("torch", "-c", f"{start}CACHED = {is_cached}\n{program}")
    return float(result.printed or result.seconds), result.peak_megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peaks", action="store_true", help="also run each job of tests/ecosystem, for its memory")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print("| Work | rushlight, s | PyTorch, s | Ratio | Peak MB |\n|---|--:|--:|--:|--:|")
    for title, program in PROGRAMS.items():
        run("rushlight", program.removesuffix(_TIMED), is_cached=False)
        pairs = [(*run("rushlight", program), *run("torch", program)) for _ in range(options.rounds)]
        ours, our_peak, theirs, their_peak = map(statistics.median, zip(*pairs, strict=True))
        ratio = statistics.median(pair[2] / pair[0] for pair in pairs)
        print(f"| {title} | {ours:.2f} | {theirs:.2f} | {ratio:.2f}x | {our_peak:.0f} / {their_peak:.0f} |", flush=True)
    for job in jobs.JOBS if options.peaks else ():
        peaks = [f"{jobs.run(side, job).peak_megabytes:.0f}" for side in ("rushlight", "torch")]
        print(f"| {job.stem} | | | | {' / '.join(peaks)} |", flush=True)


if __name__ == "__main__":
    main()
