"""Ways to generate, adapt, train, offload and denoise, each on a tiny random model. Each gives numbers or its error."""

import json
import sys
import tempfile
import traceback
from functools import partial

import accelerate
import diffusers
import peft
import timm
import timm.data
import timm.loss
import timm.optim
import timm.utils
import torch
import transformers

CASES = {}
SIZES = {"vocab_size": 50, "hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}


def for_each(options):
    def register(function):
        CASES.update({f"{function.__name__}/{name}": partial(function, name, each) for name, each in options.items()})

    return register


def llama(**settings):
    config = transformers.LlamaConfig(**SIZES, pad_token_id=0, initializer_range=0.3, **settings)
    return transformers.LlamaForCausalLM(config).eval()


def tokens(count=2):
    return torch.randint(3, 50, (count, 8), generator=torch.Generator().manual_seed(count))


def numbers(*tensors):
    flat = torch.cat([each.detach().float().flatten() for each in tensors])
    directions = torch.randn(4, len(flat), generator=torch.Generator().manual_seed(0))
    return [*(directions @ flat).tolist(), flat.norm().item()]


@for_each({
    "beams": {"num_beams": 3, "num_return_sequences": 2, "no_repeat_ngram_size": 2},
    "sampled beams": {"num_beams": 2, "do_sample": True},
    "filters": {"do_sample": True, "top_p": 0.9, "min_p": 0.02, "typical_p": 0.9, "eta_cutoff": 1e-3},
    "penalties": {"repetition_penalty": 1.5, "bad_words_ids": [[5]], "suppress_tokens": [7], "renormalize_logits": True},
    "static cache": {"cache_implementation": "static"},
    "lookup": {"prompt_lookup_num_tokens": 2},
    "assistant": {},
    "guidance": {"guidance_scale": 2.0},
    "watermark": {"watermarking_config": transformers.WatermarkingConfig()},
})  # fmt: skip
def generate(name, options):
    extra = {"assistant_model": llama()} if name == "assistant" else {}
    return llama().generate(tokens(1), max_new_tokens=6, **options, **extra).tolist()


@for_each({"eager": {}, "sdpa": {}})
def attention(name, _):
    mask = torch.arange(8) >= torch.tensor([[0], [3]])
    return numbers(llama(attn_implementation=name, num_key_value_heads=1)(tokens(), mask.long()).logits[:, 3:])


LAYERS = {"target_modules": ["q_proj", "v_proj"]}


@for_each({
    **{how: partial(peft.LoraConfig, init_lora_weights=how, **LAYERS) for how in ("gaussian", "orthogonal")},
    "dora": partial(peft.LoraConfig, use_dora=True, lora_dropout=0.1, **LAYERS),
    "adalora": partial(peft.AdaLoraConfig, total_step=5, **LAYERS),
    **{kind: partial(getattr(peft, f"{kind}Config"), **LAYERS) for kind in ("LoHa", "LoKr", "Vera", "HRA", "Paca")},
    "fourier": partial(peft.FourierFTConfig, n_frequency=20, **LAYERS),
    "circulant": partial(peft.C3AConfig, block_size=8, **LAYERS),
    "oft": partial(peft.OFTConfig, oft_block_size=8, **LAYERS),
    "boft": partial(peft.BOFTConfig, boft_block_size=8, **LAYERS),
    "ia3": peft.IA3Config,
    "prefix": partial(peft.PrefixTuningConfig, num_virtual_tokens=3),
    "prompt encoder": partial(peft.PromptEncoderConfig, num_virtual_tokens=3, encoder_reparameterization_type="LSTM"),
})  # fmt: skip
def adapter(_, config):
    model = peft.get_peft_model(llama(), config(task_type="CAUSAL_LM")).train()
    optimizer, losses = torch.optim.SGD([each for each in model.parameters() if each.requires_grad], 0.02), []
    for _ in range(3):
        losses.append(model(input_ids=tokens(), labels=tokens()).loss)
        losses[-1].backward()
        optimizer.step()
        optimizer.zero_grad()
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder)
    return [each.item() for each in losses]


@for_each({
    "checkpointing": {"gradient_checkpointing": True, "gradient_accumulation_steps": 2},
    "reentrant": {"gradient_checkpointing": True, "gradient_checkpointing_kwargs": {"use_reentrant": True}},
    "adafactor": {"optim": "adafactor", "label_smoothing_factor": 0.1},
    "noise": {"neftune_noise_alpha": 5.0, "optim": "adamw_torch_fused", "lr_scheduler_type": "cosine"},
    "bfloat16": {"bf16": True},
    "workers": {"dataloader_num_workers": 1, "eval_strategy": "epoch", "save_strategy": "epoch", "load_best_model_at_end": True},
})  # fmt: skip
def trainer(_, options):
    rows = [{"input_ids": row, "labels": row} for row in tokens(8)]
    with tempfile.TemporaryDirectory() as folder:
        common = {"per_device_train_batch_size": 2, "num_train_epochs": 1, "learning_rate": 1e-3, "disable_tqdm": True}
        arguments = transformers.TrainingArguments(folder, use_cpu=True, report_to=[], **common, **options)
        run = transformers.Trainer(llama(), arguments, train_dataset=rows, eval_dataset=rows[:2])
        return [run.train().training_loss, run.evaluate()["eval_loss"]]


@for_each({
    "auto": {"device_map": "auto"},
    "disk": {"device_map": {"model.embed_tokens": "cpu", "model.layers": "disk", "model.norm": "cpu", "model.rotary_emb": "cpu", "lm_head": "cpu"}},
    "double": {"dtype": torch.float64},
})  # fmt: skip
def loading(_, options):
    with tempfile.TemporaryDirectory() as folder:
        llama().save_pretrained(folder, max_shard_size="20KB")
        model = transformers.AutoModelForCausalLM.from_pretrained(folder, offload_folder=f"{folder}/offload", **options)
        return numbers(model(tokens()).logits)


@for_each({"state": None})
def accelerator(*_):
    accelerate.state.AcceleratorState._reset_state(True)
    helper, model = (
        accelerate.Accelerator(cpu=True, mixed_precision="no", gradient_accumulation_steps=2),
        llama().train(),
    )
    model.resize_token_embeddings(60)
    parts = model, torch.optim.AdamW(model.parameters()), torch.utils.data.DataLoader(tokens(8), 2, shuffle=True)
    model, optimizer, loader = helper.prepare(*parts)
    for batch in loader:
        with helper.accumulate(model):
            helper.backward(loss := model(batch, labels=batch).loss)
            helper.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
    with tempfile.TemporaryDirectory() as folder:
        helper.load_state(helper.save_state(folder))
    return [helper.gather_for_metrics(loss).item()]


# Muon's iteration runs in bfloat16, which is too coarse to compare.
@for_each(dict.fromkeys(timm.optim.list_optimizers(exclude_filters=["bnb*", "fused*", "*muon*"])))
def optimizer(name, _):
    model = torch.nn.Sequential(torch.nn.Linear(40, 36), torch.nn.Tanh(), torch.nn.Linear(36, 2))
    chosen, x = timm.optim.create_optimizer_v2(model, name, lr=1e-3, weight_decay=0.01), torch.randn(64, 40)
    for _ in range(3):
        chosen.zero_grad()
        model(x).square().mean().backward(create_graph=name == "adahessian")
        chosen.step()
    return numbers(*model.parameters())


@for_each({"mixup": None})
def recipe(*_):
    model = timm.create_model("test_vit", img_size=32, num_classes=3, drop_path_rate=0.2).train()
    average = timm.utils.ModelEmaV3(model, 0.5)
    x, y = timm.data.Mixup(cutmix_alpha=1.0, num_classes=3)(torch.randn(4, 3, 32, 32), torch.tensor([0, 1, 2, 1]))
    loss = timm.loss.SoftTargetCrossEntropy()(model(x), y)
    loss.backward()
    timm.utils.adaptive_clip_grad(model.parameters())
    torch.optim.SGD(model.parameters(), 0.1).step()
    average.update(model)
    return numbers(loss, *average.module.forward_intermediates(x, intermediates_only=True))


SCHEDULERS = (
    "DDIM PNDM EulerDiscrete EulerAncestralDiscrete HeunDiscrete DPMSolverMultistep DPMSolverSinglestep UniPCMultistep"
)
SCHEDULERS += " DEISMultistep KDPM2Discrete LMSDiscrete LCM TCD SASolver"


@for_each(dict.fromkeys(SCHEDULERS.split()))
def scheduler(name, _):
    steps = getattr(diffusers, f"{name}Scheduler")()
    steps.set_timesteps(6)
    sample = torch.randn(1, 2, 4, 4) * steps.init_noise_sigma
    for time in steps.timesteps:
        sample = steps.step(steps.scale_model_input(sample, time).tanh(), time, sample).prev_sample
    return numbers(sample)


BLOCKS = {"block_out_channels": (8, 8), "norm_num_groups": 4, "layers_per_block": 1}


@for_each({
    "AutoencoderKL": lambda make: make(down_block_types=["DownEncoderBlock2D"] * 2, up_block_types=["UpDecoderBlock2D"] * 2, **BLOCKS)(torch.randn(1, 3, 16, 16), True),
    "VQModel": lambda make: make(block_out_channels=(8,), norm_num_groups=4)(torch.randn(1, 3, 8, 8)),
    "UNet2DConditionModel": lambda make: make(down_block_types=["CrossAttnDownBlock2D"] * 2, up_block_types=["CrossAttnUpBlock2D"] * 2, cross_attention_dim=6, attention_head_dim=2, **BLOCKS)(torch.randn(1, 4, 8, 8), 3, torch.randn(1, 5, 6)),
    "DiTTransformer2DModel": lambda make: make(2, 4, num_layers=1, sample_size=8)(torch.randn(1, 4, 8, 8), torch.tensor([3]), torch.tensor([1])),
    "FluxTransformer2DModel": lambda make: make(1, 4, None, 1, 1, 16, 2, 8, 8, axes_dims_rope=(4, 4, 8))(torch.randn(1, 6, 4), torch.randn(1, 3, 8), torch.randn(1, 8), torch.tensor([0.5]), torch.randn(6, 3), torch.randn(3, 3)),
    "WanTransformer3DModel": lambda make: make((1, 2, 2), 2, 12, 4, 4, 8, 16, 16, 1)(torch.randn(1, 4, 2, 4, 4), torch.tensor([3]), torch.randn(1, 3, 8)),
})  # fmt: skip
def denoiser(name, run):
    return numbers(run(getattr(diffusers, name))[0])


def attempt(name):
    transformers.set_seed(0)
    try:
        return CASES[name]()
    except Exception as error:
        traceback.print_exc(limit=-4)
        return f"{type(error).__name__}: {error}"[:200]


results = {name: attempt(name) for name in CASES if name.startswith(tuple(sys.argv[1:]) or "")}
print(json.dumps(results))
sys.exit(str(errors) if (errors := {name: each for name, each in results.items() if isinstance(each, str)}) else 0)
