# Courses of action: the shape of the events in a story's middle, apart from its theme and how it ends.
# The names are those of https://aclanthology.org/2026.semeval-1.274/ (appendix B); the descriptions are storygen's.

- name: The Linear Quest
  description: The main character sets out to fetch or deliver one particular thing, and meets obstacles one after
    another on the way to it.

- name: The Siege Defense
  description: The main character is shut inside one place and must hold it against wave after wave of attacks from
    outside.

- name: The Investigation
  description: The main character works on an open question or crime by finding clues, questioning people and reasoning
    towards an answer.

- name: The Heist Sequence
  description: A theft or raid on a guarded place is planned, carried out step by step, and followed by the getaway.

- name: The Chase
  description: One party runs and another follows close behind, from place to place, at speed and with narrow misses.

- name: The Escape
  description: The main character is held captive, studies the confinement, prepares a way out and attempts to break
    free.

- name: The Tournament
  description: The main character goes through the rounds of an organised competition, in which rivals are knocked
    out one by one.

- name: The Metamorphosis
  description: The main character's body or mind changes, stage by stage, into something different from what it was.

- name: The Cat and Mouse
  description: Two clever opponents set traps for each other and foresee each other's moves, and the advantage keeps
    changing sides.

- name: The Descent
  description: Living conditions get steadily worse. Each stage is more desperate than the last, whatever the main
    character tries.

- name: The Seduction
  description: One person wins another's trust by degrees, with charm, gifts and attention, in order to draw them
    into something.

- name: The Road Trip
  description: Travellers go from stop to stop and have a separate encounter at each. The meetings matter more than
    the destination.

- name: The Time Loop
  description: The same stretch of time repeats again and again, and the main character, who remembers, acts differently
    in each round.

- name: The Negotiation
  description: Parties with opposed interests bargain over terms, through demands, offers, bluffs and concessions.

- name: The Survival
  description: Stranded or cut off, the main character must find water, food, air or shelter, day after day, to stay
    alive.

- name: The Infiltration
  description: The main character joins a hostile group under a false identity, and works deeper into it at the risk
    of being exposed.

- name: The Rebellion
  description: People under an oppressive authority organise, win others over and rise against it together.

- name: The Reconstruction
  description: Starting from an aftermath, past events are pieced together backwards, each step uncovering the one
    that came before it.

- name: The Discovery
  description: Early on, the main character stumbles on something hidden, and the rest of the action follows from
    its becoming known.

- name: The Creation
  description: The main character builds or invents something new, through drafts, failures and improvements, and
    it begins to have effects.

- name: The Fall from Grace
  description: Someone admired and highly placed loses rank, reputation and allies, one after another.

- name: The Rashomon
  description: One event is told several times by different witnesses, whose accounts do not agree.

- name: The Parallel Narrative
  description: The story alternates between two characters whose affairs are separate, until their paths meet.

- name: The Bet
  description: A wager is made, and the attempt to win it leads to higher stakes and ever greater risks.

- name: The Waiting Game
  description: Characters must stay in one place and wait for an arrival or for news. They can do little, and the
    strain grows by the hour.

- name: The Hunt
  description: The main character patiently tracks a quarry that is out of sight, reading its traces, laying traps
    and closing in.

- name: The Body Swap
  description: Two characters exchange bodies or places in life, and each has to cope with being the other.

- name: The Trial
  description: An accusation is heard before a court or formal panel, with testimony, evidence and argument from both
    sides.

- name: The Exchange
  description: Two distrustful parties meet to hand over goods or captives on terms already agreed, and each fears
    being cheated.

- name: The Odyssey
  description: The main character is trying to get home from far away, and is delayed and driven off course again
    and again.

- name: The Test
  description: To be admitted to a place, group or rank, the main character must pass a series of challenges set by
    its keepers.

- name: The Mistake
  description: A small slip sets off a chain of growing troubles, and every attempt to mend or hide it makes it larger.

- name: The Guardian
  description: The main character protects a child, an animal or someone else who is helpless through one danger after
    another.

- name: The Double Cross
  description: Partners work on a shared plan until one of them betrays the other midway, and the betrayed must improvise.

- name: The Addiction
  description: The main character gives in to a craving, swears off it and relapses, over and over, needing more each
    time.

- name: The Experiment
  description: Subjects are placed under controlled conditions and observed, and their behaviour changes as the conditions
    are varied.

- name: The Invasion
  description: An outside force enters a settled place and spreads through it, taking over part after part while the
    inhabitants react.

- name: The Gathering
  description: Very different people come together for one occasion, and the tensions between them come into the open.

- name: The Relay
  description: A task or object is handed on from one person to the next, and each carries it through one stage only.

- name: The Duel
  description: Two rivals prepare for a single direct contest, one against one, and fight it out move by move.
