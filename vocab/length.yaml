# Length buckets, in words. The names and figures are those of https://aclanthology.org/2026.semeval-1.274/ (appendix B).

- name: Short
  description: A very short story of about 125 words.
  min_words: 75
  target_words: 125
  max_words: 175

- name: Medium
  description: A story of about 250 words.
  min_words: 200
  target_words: 250
  max_words: 300

- name: Long
  description: A fuller story of about 400 words.
  min_words: 300
  target_words: 400
  max_words: 500
