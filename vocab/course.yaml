# Courses of action: the shape of the events in a story's middle, apart from its theme and how it ends.
# The names are those of https://aclanthology.org/2026.semeval-1.274/ (appendix B); the descriptions are storygen's.
# Only embedded models read `claim` (what the judge tests) and `cue` (what the writer is told). Both are optional.

- name: The Linear Quest
  description: The main character sets out to fetch or deliver one particular thing, and meets obstacles one after
    another on the way to it.
  claim: Someone journeys past obstacles to fetch or deliver something.
  cue: The hero sets out to deliver a parcel, crossing one obstacle after another.

- name: The Siege Defense
  description: The main character is shut inside one place and must hold it against wave after wave of attacks from
    outside.
  claim: Someone is barricaded inside and holds off repeated attacks.
  cue: The hero barricades the doors and fights off attackers who come three times.

- name: The Investigation
  description: The main character works on an open question or crime by finding clues, questioning people and reasoning
    towards an answer.
  claim: Someone investigates by following clues.
  cue: The hero investigates a crime, finds clues and questions suspects.

- name: The Heist Sequence
  description: A theft or raid on a guarded place is planned, carried out step by step, and followed by the getaway.
  claim: Someone plans and carries out a theft.
  cue: The hero plans a robbery, sneaks past the guards and opens the safe.

- name: The Chase
  description: One party runs and another follows close behind, from place to place, at speed and with narrow misses.
  claim: Someone flees while being chased.
  cue: The hero runs from place to place, with pursuers close behind.

- name: The Escape
  description: The main character is held captive, studies the confinement, prepares a way out and attempts to break
    free.
  claim: A captive plans to break out.
  cue: The hero is locked in a cell, steals a key and tries to break out.

- name: The Tournament
  description: The main character goes through the rounds of an organised competition, in which rivals are knocked
    out one by one.
  claim: Someone competes through the rounds of a tournament.
  cue: The hero enters a competition and beats rivals round by round.

- name: The Metamorphosis
  description: The main character's body or mind changes, stage by stage, into something different from what it was.
  claim: Someone gradually transforms into something else.
  cue: 'The hero''s body slowly changes into an animal''s: first the skin, then the hands.'

- name: The Cat and Mouse
  description: Two clever opponents set traps for each other and foresee each other's moves, and the advantage keeps
    changing sides.
  claim: Two opponents take turns outwitting each other.
  cue: The hero and a clever enemy keep setting traps and tricking each other.

- name: The Descent
  description: Living conditions get steadily worse. Each stage is more desperate than the last, whatever the main
    character tries.
  claim: Things get worse and worse, step by step.
  cue: The hero loses a job, then a home, then falls ill, and each week is worse.

- name: The Seduction
  description: One person wins another's trust by degrees, with charm, gifts and attention, in order to draw them
    into something.
  claim: Someone gradually wins another's trust with charm in order to manipulate them.
  cue: The hero flatters a stranger with gifts and sweet words, in order to use them.

- name: The Road Trip
  description: Travellers go from stop to stop and have a separate encounter at each. The meetings matter more than
    the destination.
  claim: Someone travels from stop to stop, meeting different people.
  cue: The hero travels a long road and meets a different odd stranger at each stop.

- name: The Time Loop
  description: The same stretch of time repeats again and again, and the main character, who remembers, acts differently
    in each round.
  claim: The same day keeps repeating.
  cue: The hero wakes up on the same morning again and again, and tries something new each time.

- name: The Negotiation
  description: Parties with opposed interests bargain over terms, through demands, offers, bluffs and concessions.
  claim: People bargain with offers and counteroffers.
  cue: The hero haggles with an opponent, who rejects each offer and demands more.

- name: The Survival
  description: Stranded or cut off, the main character must find water, food, air or shelter, day after day, to stay
    alive.
  claim: Someone is stranded and struggles for food, water or shelter.
  cue: The hero is stranded, and searches for water, food and shelter.

- name: The Infiltration
  description: The main character joins a hostile group under a false identity, and works deeper into it at the risk
    of being exposed.
  claim: Someone joins a group under a false identity.
  cue: The hero puts on a disguise and joins an enemy gang as a spy.

- name: The Rebellion
  description: People under an oppressive authority organise, win others over and rise against it together.
  claim: People organize a revolt against those in power.
  cue: The hero gathers others in secret and leads a revolt against their ruler.

- name: The Reconstruction
  description: Starting from an aftermath, past events are pieced together backwards, each step uncovering the one
    that came before it.
  claim: Someone works backward to piece together past events.
  cue: The hero stands in the wreckage and works out what happened an hour, a day and a week before.

- name: The Discovery
  description: Early on, the main character stumbles on something hidden, and the rest of the action follows from
    its becoming known.
  claim: Someone stumbles on a hidden secret.
  cue: The hero finds a hidden box of letters, and its secret causes an uproar.

- name: The Creation
  description: The main character builds or invents something new, through drafts, failures and improvements, and
    it begins to have effects.
  claim: Someone builds or invents something.
  cue: The hero builds an invention, which fails twice before it works.

- name: The Fall from Grace
  description: Someone admired and highly placed loses rank, reputation and allies, one after another.
  claim: A respected person loses their position and reputation.
  cue: The hero is famous and respected, until a scandal costs them their title and friends.

- name: The Rashomon
  description: One event is told several times by different witnesses, whose accounts do not agree.
  claim: Several witnesses give different accounts of one event.
  cue: Three witnesses each tell the hero a different account of the same accident.

- name: The Parallel Narrative
  description: The story alternates between two characters whose affairs are separate, until their paths meet.
  claim: Two people's separate stories run in parallel until they meet.
  cue: Meanwhile, far away, a stranger has separate troubles, until the stranger and the hero meet.

- name: The Bet
  description: A wager is made, and the attempt to win it leads to higher stakes and ever greater risks.
  claim: Someone makes a bet.
  cue: The hero makes a wager with a rival and keeps doubling the stakes.

- name: The Waiting Game
  description: Characters must stay in one place and wait for an arrival or for news. They can do little, and the
    strain grows by the hour.
  claim: People wait in one place for a long time.
  cue: The hero is stuck in one room, waiting hour after hour for news.

- name: The Hunt
  description: The main character patiently tracks a quarry that is out of sight, reading its traces, laying traps
    and closing in.
  claim: Someone tracks down their quarry.
  cue: The hero follows the tracks of a beast for days and lays a trap.

- name: The Body Swap
  description: Two characters exchange bodies or places in life, and each has to cope with being the other.
  claim: Two people swap bodies or lives.
  cue: The hero and another person wake up in each other's bodies.

- name: The Trial
  description: An accusation is heard before a court or formal panel, with testimony, evidence and argument from both
    sides.
  claim: A case is heard in a trial or hearing.
  cue: The hero is accused in court, where witnesses testify before a judge.

- name: The Exchange
  description: Two distrustful parties meet to hand over goods or captives on terms already agreed, and each fears
    being cheated.
  claim: Two sides meet for a tense handover.
  cue: The hero meets a distrustful gang to swap a bag of money for a hostage.

- name: The Odyssey
  description: The main character is trying to get home from far away, and is delayed and driven off course again
    and again.
  claim: Someone's journey home is delayed again and again.
  cue: The hero tries to get home, but is held up by a storm, then by thieves.

- name: The Test
  description: To be admitted to a place, group or rank, the main character must pass a series of challenges set by
    its keepers.
  claim: Someone must pass a series of tests to be admitted.
  cue: The hero must pass three challenges to be let into a guild.

- name: The Mistake
  description: A small slip sets off a chain of growing troubles, and every attempt to mend or hide it makes it larger.
  claim: A small mistake snowballs into bigger problems.
  cue: The hero makes a tiny error, and covering it up causes bigger and bigger trouble.

- name: The Guardian
  description: The main character protects a child, an animal or someone else who is helpless through one danger after
    another.
  claim: Someone protects a helpless child or creature from danger.
  cue: The hero protects a small child from one danger after another.

- name: The Double Cross
  description: Partners work on a shared plan until one of them betrays the other midway, and the betrayed must improvise.
  claim: Someone is betrayed by a partner.
  cue: The hero makes a plan with a partner, who betrays the hero halfway through.

- name: The Addiction
  description: The main character gives in to a craving, swears off it and relapses, over and over, needing more each
    time.
  claim: Someone keeps quitting a habit and relapsing.
  cue: The hero craves a drug, swears to quit, and takes it again and again.

- name: The Experiment
  description: Subjects are placed under controlled conditions and observed, and their behaviour changes as the conditions
    are varied.
  claim: People are observed in an experiment.
  cue: The hero is a subject in a study, where scientists change the rules and take notes.

- name: The Invasion
  description: An outside force enters a settled place and spreads through it, taking over part after part while the
    inhabitants react.
  claim: Outsiders invade and take over a place.
  cue: Invaders arrive and take over the hero's home, bit by bit.

- name: The Gathering
  description: Very different people come together for one occasion, and the tensions between them come into the open.
  claim: Different people gather for an occasion and quarrel.
  cue: The hero attends a dinner with very different guests, who begin to quarrel.

- name: The Relay
  description: A task or object is handed on from one person to the next, and each carries it through one stage only.
  claim: Something is passed along from one person to the next.
  cue: The hero hands a message to a runner, who passes it to a driver, who passes it on again.

- name: The Duel
  description: Two rivals prepare for a single direct contest, one against one, and fight it out move by move.
  claim: Two rivals face each other in a duel.
  cue: The hero challenges a rival and they fight one on one, blow by blow.
