# Narrations: the voice that tells a story.
# The names are those of https://aclanthology.org/2026.semeval-1.274/ (appendix B); the descriptions are storygen's.

- name: 3P neutral past
  description: Told in the third person and the past tense, in an even tone, with occasional glimpses of what characters
    think.
  cue: The hero worked

- name: 1P colloquial past
  description: Told by a character as "I", in the past tense, in a chatty voice full of asides and feelings.
  cue: I'm the hero, and let me tell you, back then I worked

- name: News report
  description: 'Written as a news item: impersonal and factual, giving the events in the order in which they happened.'
  cue: Officials have confirmed the story of the hero, who worked

- name: Fairytale storyteller
  description: Told as a folk tale is told aloud, by a storyteller who now and then speaks to the listener.
  cue: Once upon a time, dear listener, the hero worked

- name: Casefile documentary
  description: Written as an official file, in formal dated or timed entries that record evidence and statements.
  cue: 'Case file on the hero. Entry 1: the subject worked'
