# Small models in this process: no server and no GPU. docs/local.md explains each setting and score.
name: local
revision: 2
seed: 0

sampler:
  anchor_length: short
  positive_lengths: {short: 1}   # the small writer loses its plot in longer stories
  hints: {name: names.yaml, trade: trades.yaml}
  redraw_after: 2                # failed drafts, after which a negative draws another option

writer:
  backend: embedded
  model: HuggingFaceTB/SmolLM2-1.7B-Instruct
  concurrency: 16                # stories in a batch
  max_tokens: 230
  sampling: {temperature: 0.7, min_p: 0.1, top_k: 0, repetition_penalty: 1.05}
  prompts:
    story: local/story.jinja
    pivot_edit: local/pivot_edit.jinja
    # With --from.
    outline: local/outline.jinja
    retelling: local/retelling.jinja
    retelling_edit: local/retelling_edit.jinja
  embedded:
    system: You write plot summaries.
    keep: {theme: 0.1, course: 0.3, outcome: 0.6}   # the share of its anchor that a negative begins with
    max_copied_tokens: 3
    echo_penalty: 4
    avoid: [hero, heroine, protagonist, theme, plot, The story, This story, the story ends, bustling, lesson, lessons]

judge:
  backend: embedded
  model: facebook/bart-large-mnli
  concurrency: 16
  prompts: {story: local/story_judge.jinja, pivot: local/pivot_judge.jinja}
  embedded:
    coherence_model: HuggingFaceTB/SmolLM2-135M-Instruct
    topic_model: sentence-transformers/all-MiniLM-L6-v2
    # Some claims ring true of any story, so each is measured against what it scores on these.
    neutral_stories:
      - >-
        Mara, a clerk, wanted her brother's shop. He refused, and they argued for weeks while the customers took
        sides. She wrote to the council, lost her temper and regretted it. In spring she moved upstairs.
      - >-
        I ran the night ferry back then. One evening the engine quit, and a stranger offered to help. I didn't trust
        him, but I was scared, so I paid. We reached the dock at dawn, and I never told anyone.
      - >-
        Officials said Dr. Okoro had ignored three letters from the village. When the well failed on Monday, a crowd
        came to his door. He tried twice to explain, then handed over the keys. The repairs continue.
      - >-
        Once there was a miller's son who found a ring. The king wanted it, and sent his men. The boy hid it, fell
        ill, and asked an old woman what to do. She took it, and the snow came down.
      - >-
        "You promised," said Ines. "Things changed," said the captain. The crew had worked all year, and the money was
        gone. She went to the office, read the files and came back. He signed. Nobody cheered.
      - >-
        Pavel, who had guarded the warehouse for years, was offered a better post by a rival. He hesitated, lied to
        his wife and took it. After a fire broke out, he was blamed and beaten, but she stayed.

gates:
  # A score at or below its threshold fails the story.
  thresholds:
    {coherence: 2, theme: 2, course: 2, outcome: 2, pivot_strength: 2, preservation: 2, similarity: 2, pivot_quality: 2}

retries:
  attempts: 3                    # requests for one step, while the replies are unusable
  drafts: 8                      # only the story that failed is written again
  eager: true

limits:
  trial: 8                       # a hopeless recipe stops within the hour

training: local.yaml
