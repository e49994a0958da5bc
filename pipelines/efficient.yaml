# The paper's models and thresholds, without throwing good stories away.
name: efficient
revision: 2
seed: 0

vocab:
  narration: [narration.yaml, plot_summary.yaml]

sampler:
  anchor_length: short
  positive_lengths: {short: 0.6, medium: 0.2, long: 0.2}
  hints: {name: names.yaml, opening: openings.yaml}
  redraw_after: 2           # failed drafts, after which a negative draws another option
  forbidden:                # styles that contradict each other
    - {narration: plot_summary, syntax: dialogue_heavy}
    - {narration: news_report, syntax: dialogue_heavy}
    - {narration: casefile_documentary, syntax: dialogue_heavy}

writer:
  model: openai/gpt-oss-120b
  urls: [http://127.0.0.1:8000/v1]
  concurrency: 256          # requests in flight at each server
  max_tokens: 4096          # reasoning and story together
  sampling: {temperature: 1.0, top_p: 1.0, reasoning_effort: low}
  prompts: {story: efficient/story.jinja, pivot_edit: efficient/pivot_edit.jinja}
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
  prompts: {story: story_judge.jinja, pivot: pivot_judge.jinja, negative: negative_judge.jinja}
  serve: >-
    vllm serve {model} --host {host} --port {port}
    --max-model-len 16384 --reasoning-parser qwen3
    --structured-outputs-config '{"backend":"xgrammar","disable_any_whitespace":true}'

gates:
  # A score at or below its threshold fails the story.
  thresholds:
    {coherence: 2, theme: 2, course: 2, outcome: 2, pivot_strength: 2, preservation: 2, similarity: 2, pivot_quality: 2}
  # These three cost no request.
  length: true
  option_names: true
  min_new_words: 4          # an edit with fewer is a copy, but a new outcome needs only a new last sentence

retries:
  attempts: 4               # requests for one step, while the replies are unusable
  drafts: 4                 # only the story that failed is written again, and its writer is told why

training: efficient.yaml
