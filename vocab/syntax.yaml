# Syntax profiles: how a story's sentences are built.
# The names are those of https://aclanthology.org/2026.semeval-1.274/ (appendix B); the descriptions are storygen's.

- name: Simple sparse
  description: Short, plain sentences in the active voice, with hardly any subordinate clauses.
  cue: short, simple sentences.

- name: Complex embedded
  description: Medium and long sentences that flow naturally, with clauses set inside one another.
  cue: long sentences.

- name: Dialogue heavy
  description: Mostly the characters' spoken lines, with only a little narration between them.
  cue: with lines of dialogue.
