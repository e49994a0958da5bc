# Retellings of your own stories, given with --from. The models are those of `efficient`.
name: grounded
anchors: given
seed: 0

stories: {min_words: 8, max_words: 1500}   # others are counted and skipped

vocab:
  setting: worlds.yaml
  narration: plot_summary.yaml

sampler:
  retelling_words: [70, 110]   # as long as the anchor, within these bounds
  hints: {name: names.yaml, other_name: names.yaml, opening: summary_openings.yaml, ending: endings.yaml}

writer:
  model: openai/gpt-oss-120b
  urls: [http://127.0.0.1:8000/v1]
  concurrency: 256          # requests in flight at each server
  max_tokens: 4096          # reasoning and story together
  sampling: {temperature: 1.0, top_p: 1.0, reasoning_effort: low}
  prompts: {outline: grounded/outline.jinja, retelling: grounded/retelling.jinja, retelling_edit: grounded/edit.jinja}
  serve: >-
    vllm serve {model} --host {host} --port {port}
    --max-model-len 8192 --max-num-seqs 128 --max-num-batched-tokens 2048

judge:
  model: Qwen/Qwen3-30B-A3B-Thinking-2507-FP8
  urls: [http://127.0.0.1:8001/v1]
  concurrency: 256
  max_tokens: 4096
  thinks: true              # warn if it answers without reasoning
  sampling: {temperature: 0.6, top_p: 0.95, top_k: 20, min_p: 0, thinking_token_budget: 2048}
  prompts: {retelling: grounded/retelling_judge.jinja, retelling_edit: grounded/edit_judge.jinja}
  serve: >-
    vllm serve {model} --host {host} --port {port}
    --max-model-len 16384 --reasoning-parser qwen3
    --structured-outputs-config '{"backend":"xgrammar","disable_any_whitespace":true}'

gates:
  # A score at or below its threshold fails the story.
  thresholds:
    {coherence: 2, theme: 2, course: 2, outcome: 2, pivot_strength: 2, preservation: 2, similarity: 2, pivot_quality: 2}
  # These two cost no request.
  max_anchor_overlap: 0.5
  min_new_words: 4

retries:
  attempts: 4               # requests for one step, while the replies are unusable
  drafts: 3                 # only the story that failed is written again, and its writer is told why
  eager: true               # the three negatives are judged side by side

training: efficient.yaml
