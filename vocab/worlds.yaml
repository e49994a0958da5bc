# Settings for retellings: a period and a walk of life, wide enough to hold any plot.

- name: Travelling circus
  description: A travelling circus between the wars.
- name: Whaling port
  description: A whaling port in the days of sail.
- name: Teaching hospital
  description: A big teaching hospital of today.
- name: Mining town
  description: A coal-mining town in the 1950s.
- name: Orbital shipyard
  description: A shipyard in orbit, two centuries from now.
- name: Mountain monastery
  description: A mountain monastery in the Middle Ages.
- name: Football club
  description: A lower-league football club in the 1980s.
- name: Opera house
  description: An opera house in the nineteenth century.
- name: Caravan road
  description: The caravans and trading towns of a desert road, a thousand years ago.
- name: Start-up
  description: A software start-up and its investors.
- name: Fishing island
  description: A remote fishing island in the 1930s.
- name: Ancient port
  description: A merchant city of the ancient Mediterranean.
- name: Wine estate
  description: A family wine estate and its valley, in the present day.
- name: Polar station
  description: A research station in the Antarctic.
- name: Jazz clubs
  description: The jazz clubs of a river city in the 1940s.
- name: Boarding school
  description: A boarding school in the 1960s.
- name: Railway camp
  description: The camps of a railway being built across a continent in the 1870s.
- name: Fashion house
  description: A fashion house and its workshops in the 1950s.
- name: Flooded future
  description: A half-drowned coastal city, a century from now.
- name: Imperial court
  description: The officials and servants of an imperial court in East Asia, centuries ago.
- name: Tea plantation
  description: A hill plantation around 1900.
- name: Election campaign
  description: A provincial election campaign of today.
- name: Ocean liner
  description: An ocean liner and its ports in the 1920s.
- name: Restaurant trade
  description: The kitchens and markets of a present-day capital.
- name: Printers' quarter
  description: The printers and booksellers of a Renaissance city.
- name: Sheep station
  description: A vast sheep farm in a drought, in the 1970s.
- name: Silent films
  description: A film studio in the silent era.
- name: Border town
  description: A divided border town in the Cold War.
- name: Steppe herders
  description: Herding clans of the steppe, long before engines.
- name: Housing estate
  description: A high-rise housing estate in the 1990s.
- name: Racing stables
  description: Racing stables and bookmakers in the 1930s.
- name: Mars colony
  description: A farming colony on Mars.
- name: Textile mills
  description: A mill town in the early industrial age.
- name: River barges
  description: The barge families of a great river, around 1900.
- name: University
  description: A university and its laboratories, in the present day.
- name: Archaeological dig
  description: An archaeological dig in the 1920s.
- name: Oil rig
  description: An offshore oil field and its supply port in the 1980s.
- name: Guild of magicians
  description: A kingdom where magic is a licensed trade.
- name: Radio station
  description: A radio station in a newly independent country, in the 1960s.
- name: Retirement home
  description: A seaside retirement home of today.
- name: Cathedral works
  description: The masons and patrons of a half-built medieval cathedral.
- name: Chess circuit
  description: The international chess circuit of the 1970s.
- name: Rainforest river
  description: Trading posts on a rainforest river in the 1910s.
- name: Gold rush
  description: A gold-rush settlement in the far north.
- name: Ski resort
  description: An alpine resort and its seasonal workers, in the present day.
- name: Law courts
  description: The law chambers and courts of an eighteenth-century city.
- name: Lorry drivers
  description: Long-haul drivers and roadside towns of today.
- name: Animal kingdom
  description: The talking animals of a marsh, as in an animated film.
- name: Bronze Age
  description: A river kingdom of priests and scribes in the Bronze Age.
- name: Wrestling troupe
  description: A touring wrestling troupe in the 1990s.
- name: Pearl divers
  description: Pearl divers and dealers of a warm gulf, around 1910.
- name: Department store
  description: A grand department store around 1890.
- name: Refugee town
  description: A refugee camp that has grown into a town, in the present day.
- name: Android city
  description: A future city where people and androids live side by side.
- name: Island voyagers
  description: Seafaring islanders of the Pacific, centuries ago.
- name: Auction house
  description: Auction houses, restorers and collectors of today.
- name: Logging camp
  description: A logging camp and sawmill town in the 1920s.
- name: Ballet school
  description: A state ballet company in the 1970s.
- name: Spa town
  description: A fashionable spa town around 1820.
- name: Street market
  description: The street traders of a present-day West African city.
