# Abstract themes: the idea that a story is about, apart from what happens and how it ends.
# The names are those of https://aclanthology.org/2026.semeval-1.274/ (appendix B); the descriptions are storygen's.
# Only embedded models read `claim` (what the judge tests) and `cue` (what the writer is told). Both are optional.

- name: The Cost of Ambition
  description: Getting ahead has a price. Someone who wants to rise pays for each step with friendships, happiness
    or conscience.
  claim: This story is about what someone gives up for ambition and success.
  cue: The hero wants a promotion so badly that they abandon the people who love them.

- name: Fate vs. Free Will
  description: A future seems laid down in advance, by prophecy, birth or prediction, and someone tests whether their
    own choices can change it.
  claim: This story is about someone trying to defy a predicted destiny.
  cue: The hero's future has been foretold, and the hero is determined to prove the prophecy wrong.

- name: The Loss of Innocence
  description: Someone young or trusting sees how harsh or dishonest the world can be, and can never look at it in
    the old way again.
  claim: This story is about a naive young person becoming disillusioned.
  cue: The hero is young and trusting, and finds out that an admired grown-up is a liar.

- name: The Corrupting Influence of Power
  description: Holding authority changes the holder. A decent person who is put in command of others grows cruel,
    greedy or suspicious.
  claim: This story is about someone being corrupted by power.
  cue: The hero is kind until put in charge, and then starts to bully everyone.

- name: The Cyclical Nature of Violence
  description: Each act of revenge gives the other side its reason for the next, so that harm passes back and forth,
    often across generations.
  claim: This story is about a feud of revenge and retaliation.
  cue: The hero's family is in an old feud, and every attack is paid back with another.

- name: Individual vs. The Collective
  description: A group demands that everyone think and act alike, and one member must choose between belonging and
    staying true to themselves.
  claim: This story is about one person refusing to conform to the group.
  cue: Everyone must dress and think alike, and only the hero refuses.

- name: The Subjectivity of Truth
  description: What happened depends on who is looking. Honest people hold versions of the facts that cannot all be
    right, and none has the last word.
  claim: This story is about people having different versions of the truth.
  cue: The hero and a friend saw the same thing, and each swears to a different version.

- name: Redemption through Sacrifice
  description: Someone who carries the guilt of an old wrong seeks to make up for it by giving up something precious
    for others.
  claim: This story is about someone atoning for past guilt.
  cue: The hero once did a terrible wrong, feels guilty, and gives up everything to make amends.

- name: The Illusion of Safety
  description: People trust a wall, a rule or a routine to protect them, though the protection was never more than
    a shared belief.
  claim: This story is about a false sense of security.
  cue: The hero feels perfectly safe behind locks and alarms that do not really work.

- name: Nature vs. Technology
  description: The living world and the engineered one are at odds. Machines try to master or replace what grows by
    itself, and it resists.
  claim: This story is about nature against machines.
  cue: The hero's machines are at war with wild plants and animals.

- name: The Burden of Legacy
  description: A family's name, trade, debt or fame weighs on an heir, who is measured against those who came before.
  claim: This story is about the burden of living up to a family legacy.
  cue: The hero has inherited a famous father's business and can never live up to him.

- name: Isolation in a Crowd
  description: Someone is surrounded by people every day, yet stays unseen and lonely, unable to make real contact
    with any of them.
  claim: This story is about being lonely and unnoticed among many people.
  cue: The hero is lonely among hundreds of people, and nobody ever notices.

- name: The Fragility of Memory
  description: Recollection fades and rewrites itself, so that a person cannot rely on what they remember of their
    own past.
  claim: This story is about unreliable memory.
  cue: The hero keeps forgetting the past and remembers things that never happened.

- name: Love as a Destructive Force
  description: Real devotion to another person does harm. The more someone loves, the more they damage the beloved,
    themselves or others.
  claim: This story is about love that does harm.
  cue: The hero is so jealously in love that it wrecks both lovers' lives.

- name: Duty vs. Desire
  description: Someone is torn between what they owe to a post, an oath or a family and what they long for themselves,
    and cannot have both.
  claim: This story is about being torn between duty and personal longing.
  cue: The hero has sworn to stay at a post, but longs to leave with a lover.

- name: The Fear of the Unknown
  description: People dread something that they cannot see or understand, and the dread drives them more than any
    proven danger does.
  claim: This story is about fear of something unknown.
  cue: The hero is terrified of strange noises from something that nobody has ever seen.

- name: Appearance vs. Reality
  description: A person, place or thing is not what it seems. A convincing surface hides one definite and very different
    truth.
  claim: This story is about a deceptive appearance that hides the truth.
  cue: The hero admires a rich, charming neighbor who is secretly a fraud.

- name: The Absurdity of Existence
  description: People look for purpose in a world that offers none. Their efforts and rules are pointless, and events
    happen for no reason.
  claim: This story is about how absurd and pointless life is.
  cue: The hero does a ridiculous, pointless job every day, and nobody knows why.

- name: Hubris
  description: Someone is so sure of their own greatness that they scorn warnings and limits, and that arrogance is
    their great flaw.
  claim: This story is about arrogance.
  cue: The hero brags about being the best and laughs at every warning.

- name: Tradition vs. Progress
  description: Inherited customs meet new ways of doing things, and a community is divided over what to keep and what
    to give up.
  claim: This story is about old customs against modern ways.
  cue: The hero brings in a modern method, and the elders defend their old custom.

- name: The Monster Within
  description: 'The real threat is inside the main character: a cruelty or hunger that they fear, hide or blame on
    something else.'
  claim: This story is about someone's own hidden evil urges.
  cue: The hero hides a violent urge to hurt people, and it is getting stronger.

- name: Found Family
  description: People who are not related come to care for one another as kin do, and the chosen bond counts for more
    than blood.
  claim: This story is about unrelated people becoming a family.
  cue: The hero is an orphan, and a few strangers become like brothers and sisters.

- name: The Inevitability of Death
  description: Every life ends. Someone faces their own or another's mortality, which no skill, wealth or bargain
    can put off for good.
  claim: This story is about facing mortality.
  cue: The hero is dying of an illness that no doctor can cure.

- name: Class Struggle
  description: The rich and the poor live by different rules, and those who do the work come into conflict with those
    who own and profit.
  claim: This story is about a worker being exploited by a rich employer.
  cue: The hero is a poor, hungry worker whose rich boss keeps cutting wages.

- name: Identity Crisis
  description: Someone no longer knows who they are once a role, name or origin stops fitting, and searches for a
    self beneath the labels.
  claim: This story is about someone not knowing who they really are.
  cue: The hero learns that their name and past are false, and asks who they really are.

- name: The Duality of Human Nature
  description: The same person is capable of real kindness and real cruelty, and neither side is a mask for the other.
  claim: This story is about a person who is both kind and cruel.
  cue: The hero feeds the poor by day and cruelly robs people by night.

- name: The Unbreakable Human Spirit
  description: In bleak conditions, where giving up would be reasonable, people hold on to hope and dignity and keep
    going.
  claim: This story is about keeping hope through hardship.
  cue: The hero has lost home and health, yet keeps singing and never gives up.

- name: The Commodification of Life
  description: People, or their bodies, years and feelings, are priced, traded and used up as if they were goods.
  claim: This story is about human beings being priced and sold like goods.
  cue: The hero works for a company that buys and sells people at a price.

- name: Obsession
  description: One idea, object or task takes over a person's mind, until work, health and other people no longer
    matter to them.
  claim: This story is about obsession.
  cue: The hero is fixated on one small object, and stops eating and sleeping because of it.

- name: The Passing of Time
  description: Years go by and nothing stays. Places wear away, people age and drift apart, and good moments cannot
    be held or repeated.
  claim: This story is about the years passing and things fading.
  cue: The hero has grown old, and sees how the decades have worn away every familiar place.
