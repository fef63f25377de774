# English phrases that the templates share. Model-written. generator.py explains the notation.
phrases:
  opening: |
    hey[,]|hey robot[,]|robot[,]|ok[,]|okay robot|ok so|um|uh[,]|er|hi[,]|hello[,]|yo|oi[,]|right[,]|alright[,]|listen[,]|look[,]|so|well[,]|now|excuse me[,]|hey buddy[,]|dude|mate[,]|good morning[,]|oh[,]|hmm[,]|by the way[,]|quick[,]|please|hey <person>[,]|little guy[,]|turtlebot[,]|oh and|actually[,]|one more thing[,]|hey there[,]|come on[,]
  closing: |
    [,] please|[,] please|[,] thanks|[,] thank you|pls|[,] robot|[,] buddy|[,] mate|[,] ok|[,] okay?|[,] cheers|thx|now|[,] yeah?|[,] alright|[,] my friend|[,] <person>
  do: |
    ||||||||||||||please|please|can you|could you|could you please|can you please|would you [please|kindly]|will you|kindly|just|now
    (I want|I need|I'd like|I would like|I'm asking|I'd love|I'm going to need|I would prefer) you to|you (should|need to|have to|must|better|gotta|ought to)|(do you think you could|is it possible to|would you be able to|are you able to|any chance you could|may you|maybe you could)
    (be a dear and|do me a favour and|go ahead and|be so kind as to|why don't you|how about you|try to|it's time to|feel free to|hurry up and|make sure you|don't forget to)
    (it would be great if you could|I'd appreciate it if you would|I was wondering if you could|when you get a chance[,]|if you don't mind[,]|when you have a moment[,]|whenever you're ready[,]|if it's not too much trouble[,]|can u|could u|could you like|can you uh)
  tail: |
    ||||||||||||||||[,] <reason>|(because|since|as|cause|so hurry[,]) <reason>|. <reason>
    for me|right now|right away|quickly|asap|at once|when you can|for a bit|for a minute|real quick|if you can|[,] will you|[,] would you|if you don't mind|as fast as you can|slowly|again|immediately|instead|this time|straight away|for now|[,] on the double|[,] and be quick about it|carefully
  reason: |
    (I'm|we're|he's|she's|<person> is) (waiting|busy|cooking|working|on a call|asleep|sleeping|resting|studying|getting changed|in a hurry|painting|cleaning|late|tired|hungry|coming|calling you) [there|in there]
    the (baby|dog|cat|kid) is (asleep|napping|crying|sick|loose|hiding) [in there]|the (floor|paint|carpet) is (wet|drying|slippery|new)|it's (urgent|important|late|a mess|private|too noisy here|dangerous|not safe|an emergency)
    (I|we) (need you|need help|heard a noise|have guests|spilled something|dropped something|left something|want to show you something|just mopped|can't get up|don't have time|forgot something) [there]
    there's (broken glass|water|a leak|someone|a mess|lego|a surprise) [in there|on the floor]|you're in (the|my) way|(dinner|lunch) is ready|the guests are (here|coming)|I'll (meet you there|be there soon|follow you|join you later|be right behind you)|someone is (knocking|there)|<person> needs you
  person: |
    Anna|Ben|Carlos|Dana|Emma|Frank|Grace|Hugo|Ivy|Jack|Kate|Leo|Maria|Nina|Omar|Paul|Priya|Rosa|Sam|Tim|Uma|Vera|Will|Yuki|Zoe|Ahmed|Chloe|David|Liam|Mei|Olivia|Noah|Sarah|John|Lucy|Max|mum|mom|dad|grandma|grandpa|granny|uncle Joe|aunt May
  relative: |
    <person>|<person>|my (wife|husband|son|daughter|brother|sister|mother|father|boss|friend|neighbour|colleague|doctor|teacher|girlfriend|cousin|landlord|team)
  owner: |
    my|my|my|our|<person>'s|<person>'s|the (baby|kid|dog|cat|boy|girl|twin)'s|my (son|daughter|wife|husband|brother|sister|parent)'s|the kids'|his|her
  colour: |
    red|blue|green|white|black|grey|yellow|brown|pink|orange|purple|beige|gold|silver|teal
  adjective: |
    <colour>|<colour>|big|small|little|large|old|new|tall|round|wooden|leather|glass|metal|striped|long|empty|dirty|clean|broken|spare|fluffy|plastic|antique|square|dark|marble|<attribute>|<attribute>|<attribute>|<attribute>|(dark|light|pale|bright) <colour>
  material: |
    wood|metal|glass|leather|plastic|stone|marble|steel|brass|cloth|wool|paper|clay|bamboo|rubber|concrete|oak|silver
  odd_room: |
    sunroom|mudroom|conservatory|cloakroom|scullery|studio|sauna|spa|bar|snug|atrium|greenhouse|shed|lab|reception|classroom|canteen|break room|man cave|wine cellar|home cinema|theater|annex|mezzanine|gallery|chapel|suite|alcove|courtyard|cafeteria|warehouse|ward|office 12|room 204|lab 3|bay two|mailroom
    (music|sewing|craft|boiler|server|reading|prayer|yoga|media|drying|boot|plant|piano|waiting|staff|copy|supply|hobby|art|toy|sun|pool|tool|quiet|<colour>) room
    (reading|breakfast|coffee|play|work|craft|cosy|charging|loading|dining|seating) (nook|corner|area|spot|zone)
    (bedroom|bathroom|room|office|meeting room) (one|two|three|four|five|six|seven|2|3|4|5|9|a|b|number two)
  room: |
    <listed_room>|<listed_room>|<listed_room>|<common_room>|<common_room>|<common_room>|<common_room>|<odd_room>|<rare_room>|(master|main|guest|upstairs|downstairs|front|back|small|big|spare|<colour>) <common_room>
  common_room: |
    kitchen|kitchen|bedroom|bedroom|bathroom|bathroom|living room|dining room|office|study|hall|hallway|lounge|lounge|garage|laundry room|gym|nursery|closet|balcony|pantry
  small_thing: |
    mug|bowl|spoon|fork|knife|kettle|teapot|pan|napkin|glass|jug|tray|apple|banana|orange|bread|milk|juice|soda|coke|wine|cereal|crisps|cookies|chocolate|snack|sandwich|coffee|tea|salt|sugar|cheese|eggs|noodles|yoghurt|toothbrush|toothpaste|shampoo|razor|comb|hairdryer|tissues|toilet paper|sponge|bucket|mop|broom|detergent|pills|inhaler|first aid kit|thermometer|walking stick|hearing aid|slippers|socks|jacket|scarf|hat|gloves|boots|sweater|shirt|backpack|handbag|purse|suitcase|passport|watch|ring|headphones|tablet|phone charger|cable|camera|speaker|controller|batteries|torch|candle|magazine|newspaper|notebook|pen|pencil|scissors|tape|folder|letter|parcel|box|basket|hammer|screwdriver|drill|toolbox|ball|teddy bear|doll|toy|puzzle|lego|yoga mat|dumbbells|leash|violin|water bottle|wine glass|lunch box|towel|towel|keys|glasses|phone|remote|book|cup|blanket|pillow|laptop|wallet|medicine|umbrella|plate
  big_thing: |
    bench|stool|ottoman|crib|cot|high chair|sideboard|counter|kitchen island|freezer|toaster|dryer|radiator|heater|fan|boiler|router|aquarium|fish tank|bird cage|litter box|dog bed|cat tree|coat rack|shoe rack|ironing board|vacuum cleaner|ladder|easel|statue|sculpture|poster|chandelier|drum kit|record player|radio|stereo|projector|safe|trunk|bean bag|rocking chair|side table|back door|patio door|doorway|elevator|fire extinguisher|water cooler|christmas tree|globe|telescope|sewing machine|wheelchair|mailbox|blinds|drawer|cat|dog
  fixture: |
    <listed_thing>|<listed_thing>|<listed_thing>|<listed_thing>|<big_thing>|<rare_thing>|<rare_thing>|<adjective> <listed_thing>|<common_room> (counter|table|cabinet|drawer|door|shelf|window|sink|cupboard|mirror|chair)|(sofa|couch|bed|desk|table|tv|fridge|sink|window|piano|chair|door|wardrobe)
  item: |
    <small_thing>|<small_thing>|<small_thing>|<small_thing>|<listed_thing>|<rare_thing>|<adjective> <small_thing>
  thing: |
    <fixture>|<fixture>|<item>
  the: |
    the|the|the|the|the|the|the|the|the|the|the|the|the|||that|our
  beside: |
    next to|next to|beside|by|near|opposite|across from|close to|closest to|nearest [to]|adjacent to|behind|in front of|(right|just) (next to|by|beside|off|past)|facing|to the (left|right) of|alongside|across the hall from|next door to|off|adjoining|down the hall from|that adjoins|bordering
  that_is: |
    |||||that is|that's|which is
  plain_room: |
    <the> {<room>@room}|<the> {<room>@room}|<the> {<room>@room}|<the> {<room>@room}|<the> {<room>@room}|<the> {<room>@room}|<the> {<room>@room}|{<owner> (room|room|<common_room>|spot|corner|place|favourite spot|usual place)@room}
  plain_thing: |
    <the> {<fixture>@thing}|<the> {<fixture>@thing}|<the> {<fixture>@thing}|<the> {<thing>@thing}|{<owner> <thing>@thing}
  some_room: |
    {<common_room>@room}|{<common_room>@room}|{<room>@room}|{(room|room|one)@blank}
  holding: |
    (with|with|with|that has|which has|containing|that's got|having|that contains) (the|the|a) %with{<fixture>@thing} [in it]|(where|in which) the %with{<fixture>@thing} (is|stands|is kept|lives)|(that|) the %with{<fixture>@thing} is in|where (we keep|you saw|I left|there's) the %with{<thing>@thing}
  picked_room: |
    (the other|the other|another|a different|the remaining|some other) <some_room> @other
    the (nearest|closest|nearer|closer|handiest) <some_room> @nearest|(the|whichever|whatever) <some_room> @nearest (that is|that's|is|) (nearest|closest) [to you|to here]|a nearby <some_room> @nearest
    the (farthest|furthest|far|farther|further|most distant) <some_room> @farthest|the <some_room> @farthest [that's] (farthest|furthest) (away|from here|from you)
    (a|any|either|some) {<common_room>@room} @any
    the <some_room> <that_is> <beside> %near(<plain_room>|<plain_room>|<plain_thing>)|the <some_room> <that_is> <beside> %near<plain_room>
    the <some_room> <holding>|the <some_room> <holding>
  whereabouts: |
    <that_is> (in|in|inside) %in<plain_room>|<that_is> in %in<plain_room>|<that_is> (<beside>|on|under|on top of) %near<plain_thing>|(on|by|near) %near<plain_thing> in %in<plain_room>|in %in<picked_room>
  picked_thing: |
    <plain_thing> <whereabouts>|<plain_thing> <whereabouts>|<plain_thing> <whereabouts>|the (nearest|closest) {<fixture>@thing} @nearest|(the other|another) {<fixture>@thing} @other|(a|any) {<fixture>@thing} @any
  a_room: |
    <plain_room>|<plain_room>|<plain_room>|<picked_room>
  a_thing: |
    <plain_thing>|<plain_thing>|<picked_thing>
  wanted: |
    (the|the|a|some|that|a few|a pair of) {<item>@thing}|the {<item>@thing}|{<owner> <item>@thing}|(the|the|a) {(<item>|<item>|<portion>)@thing}
  portion: |
    (cup|bottle|glass|bowl|box|bag|jar|can|pile|stack|tray|vase) of (water|tea|milk|fruit|cereal|beans|books|papers|flowers|toys|<noun>)
  any_thing: |
    <rare_thing>|<rare_thing>|<rare_thing>|<rare_thing>|<rare_thing>|<adjective> <rare_thing>|<adjective> <rare_thing>|<adjective> <fixture>|<adjective> <adjective> <thing>|<colour> and <colour> <thing>|<word>|<word>|<noun> <noun>|<noun> <noun>|<noun><noun>|<word> <noun>|<word> (machine|stand|holder|box|rack|set|case|kit|sign|cover|unit|light|board)|(toy|stuffed|model|folding|hanging|electric|framed|potted|portable) <noun>|(picture|painting|photo|statue|poster|model|drawing) of (a|the) <noun>|<portion>|<thing> (made of|made from|made out of) <material>|<thing> (that is|that's|which is) <colour>
  something: |
    (something|something|anything) (<colour>|<colour>|<attribute>|<attribute> and <attribute>|(made of|made from|made out of) <material>|that is <attribute>)
  sought: |
    (the|the|the|the|the|a|a|an|that|some|) {<any_thing>@thing}|the {<any_thing>@thing}|the {<any_thing>@thing}|a {<any_thing>@thing}|the {<any_thing>@thing}|(the|a) {<any_thing>@thing}|{(my|our) <any_thing>@thing}|{<something>@thing}
  any_room: |
    <rare_room>|<rare_room>|<rare_room>|<odd_room>|<listed_room>|(<word>|<noun>) (room|room|room|room|hall|cellar|studio|lounge|area)|<noun>room
  somebody: |
    <person>|<person>|<person>|the (person|man|woman|girl|boy|guest|lady|child|visitor) [who is] [sitting|standing|waving|lying down|pointing|waiting]|whoever is|everyone|the people
  folk: |
    people|people|persons|men|women|boys|girls|children|guests|adults|males|females|of us
  trait: |
    sitting [down]|standing [up]|seated|lying down|waving|asleep|awake|male|female|[not] (boys|girls|men|women)|wearing <colour>
  message: |
    the (time|date|day of the (week|month))|what (day|time|date) (it is|is today|tomorrow is)|which (day|month|year) it is|a (joke|story|riddle)|(your|our|the team's) (name|country|affiliation)|something about yourself|where you are from|(hello|goodbye|good morning)|[that] (dinner is ready|I'm late|the taxi is here|I'm coming)|to (come|wait|call me)|the (news|weather)
  report: |
    tell me|tell me|let me know|report [to me]|find out|see|check|go and see|inform me [of]|I (need|want|'d like) to know|can you tell me|identify|say|come back and tell me|work out
  brief: |
    <plain_room>|<plain_room>|<plain_room>|<plain_room>|<plain_room>|<plain_room>|<plain_room>|<plain_thing>|<plain_thing>|<picked_room>
  G: "%goal(<a_room>|<a_room>|<a_thing>)"
  R: "%goal<a_room>"
  T: "%goal<a_thing>"
  W: "%goal<wanted>"
  B: "%goal<brief>"
  E: "%earlier<brief>"
  X: "%avoid(<plain_room>|<plain_room>|<plain_room>|<plain_room>|<brief>)"
  XS: "<X>|<X>|<X>|<X>|<X>|<X> (and|or) <X>|<X>|<X>|<X>, <X> (and|or) <X>"
  O: "%origin<plain_room>"
  go: |
    go to|go to|go to|go to|go to|goto|go into|head to|drive to|come to|move to|walk to|navigate to|get to|take me to|visit|go (over|back|on|down|up|straight|out|across|right|off) to
    (head|drive|move|roll|walk|run|come|get|hurry|scoot|zip|pop|nip|wander|trundle|cruise|dash|hop|shuffle|swing|wheel|scurry|zoom|bounce|hustle|stroll|slide|rush|motor|toddle|trot|boogie) [over|on over|along|down|off|back|yourself] (to|to|into|towards)
    (proceed|travel|return|report|relocate|advance|continue|carry on|set off|make your way|find your way|get yourself|take yourself|get your (ass|wheels|self) over|haul yourself|make a beeline|set a course|plot a route|get moving|keep going) to
    (head|make|aim|set out) for|(lead|guide|walk|escort|bring|show|accompany) (me|us|<person>|our guest) to|(show me|lead) the way to|(enter|approach|reach|hit|hit up|try|check out|check|go check|go see|go find|go in|get in|inspect|stop by|drop by|swing by|call at|look in on|meet me (in|at))
  going: |
    (going|heading|driving|moving|coming|getting|popping over|walking|rolling) to|visiting|checking|stopping by
  then: |
    [,] then|[,] then|[,] and then|[,] and then|and|and|[,] after that|[,] and after that|. Then|[,] next|[,] and afterwards|[,] and next|. After that[,]|[,] and from there|[,] later|[,] and once you're (there|done)|[,] and when you're done|[,] after which
  return: |
    come back|come back|come back (here|to me)|return|return (here|to me)|back|back (here|to me|again)|(head|go|get|drive|hurry|report) back [here]|come (right|straight) back|(return|go back|come back) to (where you started|the start|where you were|this spot)
  dock: |
    [your|the] (charger|dock|charging station|charging dock|docking station|base|home base|charging point|base station|charge point|cradle|charging pad)
  homeward: |
    go home|head home|return home|home|back home|(go|return|head|drive|go back) to <dock>|(go|go and|) (charge|recharge|dock) [yourself]|[back] to <dock>
  enter: |
    go (into|in|to|inside|near|through)|go (into|in|to)|enter|enter|(drive|roll|come|wander|move|walk|get|head|venture|step) (into|in|through|to)|set (foot|a wheel) in|visit|use|cross|disturb|go anywhere near|explore
  entering: |
    (going|driving|passing|cutting|coming|walking|getting) (into|through|in|near|via)|entering|crossing|using|disturbing|setting foot in
  shun: |
    avoid|avoid|(stay|keep) (out of|out of|away from|clear of|off|outta|outside)|steer (clear of|away from)|(don't|do not|never|dont) [ever] <enter>|(don't|do not) <enter>
  fetch: |
    bring me|bring me|bring|fetch|fetch me|get me|get|grab|grab me|go get|go and get|go fetch|pass me|hand me|give me|pick up|retrieve|collect|deliver me|bring over|bring back|bring us|run and get|help me get|snag me|take
  seek: |
    find|find|find me|look for|locate|search for|go find|go look for|hunt for|track down|seek out|help me find|try to find|show me|hunt down|go and find|look around for|scout for|search the house for|see if you can find|have a look for|take me to
  work: |
    clean|wipe|wipe down|dust|polish|open|close|shut|check|check on|inspect|empty|fill|refill|straighten|fix|repair|water|move|tidy|wash|scrub|fold|fluff|adjust|replace|remove|touch|look at|examine|unplug|plug in|turn on|turn off|switch on|switch off|light|push in|pull out|sit on|flush|rinse|take down|hang up|lift|rotate|measure|photograph|vacuum|sweep|shine|arrange|organize|tighten|lock|unlock|change|throw away|make|admire|kick|press|test|cover|stack|clear off|center|tap|smell|read|wind|lower|raise|sanitize|paint
  errand: |
    <work> the <thing>|<work> the <thing>|<work> the <thing>|<work> (it|them|everything)|(turn|switch) (it|the <thing>|the lights) (on|off)|tell (<person>|them|everyone|the person there) (dinner is ready|to come|a joke|the time|I'm late)|say (hello|goodnight) [to <person>]|take a (photo|picture)|tidy up|wake <person> up|(count|greet|follow) the (people|guests|person)|(see|check|tell me) (if|whether) the <thing> is (on|off|open|there|clean)|see who's there|feed the (cat|dog|fish)|(put|place|leave|drop) (it|the <item>) (down|there|away)|answer a question
  oops: |
    no[,]|no[,]|no no[,]|nope[,]|nah[,]|wrong[,]|sorry[,]|oops[,]|no[,] sorry[,]|my (bad|mistake|fault)[,]|wrong (room|place|one|spot|way)[,]|that's (wrong|not it|not right|the wrong (room|one|place)|not what I (meant|asked for|said|wanted))[,]|not (here|there|that one|this one|this room|quite|that)[,]|no[,] not (there|here|this one|that)[,]|you (got it wrong|misheard|misunderstood|went to the wrong place|'re in the wrong room)[,]|correction[,]|wait[,] no[,]|this isn't (it|right|the place)[,]|incorrect[,]|ugh no|close[,] but|whoops[,]|silly robot[,] no|I misspoke[,]
  number: |
    one|two|three|four|five|ten|twenty|thirty|fifty|1|2|3|5|10|15|25|40|0.5|1.5|one and a half|a couple of|a few|seventy five
  distance: |
    <number> (metres|meters|meter|metre|m|cm|centimetres|centimeters|feet|foot|inches|steps|paces|yards)|<number> (metres|meters)|(a|one|half a) (metre|meter|foot|step)|a (bit|little|little bit|touch|tad|smidge)|slightly
  angle: |
    (10|15|20|30|45|60|90|120|180|270|360|ten|twenty|forty five|sixty|ninety|a hundred and eighty) (degrees|degrees|deg)|a (bit|little|touch|quarter turn|half turn)|slightly
  side: left|right
  label: |
    <the> %name{<room>}|<the> %name{<room>}|the %name{<odd_room>}|%name{<owner> (room|<common_room>|spot|corner|desk|chair|place|hideout|favourite spot|reading chair|side of the bed)}|%name{(Narnia|headquarters|mission control|point alpha|the cave|Paris|waypoint one|zone b|the dungeon|checkpoint charlie|Mordor|station 4|the lair|HQ|sunny spot|north wing|the bat cave|parking)}|the %name{<thing> (corner|spot|room|area|station)}
  this_place: |
    this|this|this (room|place|spot|area|location|corner|one|space|position|room here)|this (room|place|spot)|here|where you are [now]|the (room|place|spot) you're in|your current (location|position)
  city: |
    London|Paris|Tokyo|New York|Berlin|Chicago|Madrid|Sydney|Boston|China|Canada|Egypt|Brazil|Texas|India|Rome|Seattle|Mexico|Scotland|Las Vegas|Dubai|Moscow|Kenya|Toronto|the Grand Canyon|the Eiffel Tower|the Amazon|Antarctica|California|Manchester
  venue: |
    the (airport|station|train station|supermarket|mall|beach|bank|hospital|cinema|park|zoo|pub|post office|dentist|pharmacy|stadium|museum|shops|store|city centre|moon|concert|hotel|gas station|bus stop|university|church)|the (nearest|closest) (atm|gas station|pharmacy|restaurant|coffee shop|hospital|bus stop|hotel|starbucks|grocery store|bakery)|work|school|downtown|town|mars|<city>|<city>|costco|mcdonalds
  when: |
    today|tomorrow|tonight|this (week|weekend|evening|morning|afternoon|month)|next (week|month|monday|friday|year)|on (monday|tuesday|wednesday|thursday|friday|saturday|sunday|the fifth|march third|june tenth)|at (five|six|seven thirty|noon|nine|ten|eight fifteen|4|11) [am|pm|o'clock]|in (ten minutes|an hour|two days)|yesterday|every (day|morning|sunday)|right now
  star: |
    Adele|the Beatles|Taylor Swift|Mozart|Drake|Queen|Elvis|Einstein|Obama|Shakespeare|Messi|Beyonce|Tom Hanks|Napoleon|Madonna|Coldplay|Elon Musk|the president|Harry Potter|Batman|Bob Dylan|Serena Williams
  audio: |
    [some] (jazz|rock|pop|classical|country|hip hop|reggae|blues|relaxing|dance|gospel|metal) [music|songs]|(my|the) (workout|favourite|party|morning|road trip) (playlist|song|album|mix)|(something|a song|the latest album|anything) by <star>|<star>|the (radio|news|podcast|audiobook|next episode|next track|last chapter|previous song)|(bbc|npr|radio one|ninety nine point five fm|spotify|channel four|a radio station)|music|my (audio book|podcast)
  dish: |
    pizza|pasta|sushi|curry|tacos|lasagna|pancakes|a burger|chicken|rice|steak|soup|a cake|salmon|fried rice|an omelette|brownies|chinese food|meatloaf|a salad|turkey|biryani
  event: |
    (meeting|appointment|lunch|party|birthday|call|interview|dentist appointment|class|conference|wedding|game|event|reminder|dinner date|deadline|anniversary) [with <relative>]
  subject: |
    politics|the election|climate change|football|the economy|black holes|dinosaurs|bitcoin|the war|history|photosynthesis|the stock market|artificial intelligence|taxes|the olympics|religion|inflation|gravity|the universe|technology|love|chess|<star>|<city>
  company: |
    apple|google|amazon|tesla|the airline|netflix|uber|the bank|ikea|microsoft|samsung|the phone company|nike|dominos
  wish: |
    I (need|want|have|'d like|would like|ought|'d love|am going|really need|wanna go|am about) to|I (should|must|gotta|wanna|had better|think I'll|might)|(it's time to|time to|let's|we should|we need to|we have to)
  activity: |
    (eat|drink) [something]|(have|get|grab|make) (a drink|a bite|some water|breakfast|lunch|a brew|some food|something to eat)|(cook|fix|prepare|start|warm up|whip up) (supper|a meal|lunch|some pasta|the leftovers|a stew|an omelette)|(boil|chop|slice|roast|defrost|toast|microwave|grill|mix|rinse|season) (some|the|a few) (eggs|vegetables|meat|rice|fish|bagels|beans|dough|salad)|(do|wash|dry) the (dishes|washing up|pots)|put the (kettle on|shopping away|milk back|roast in)|refill my (glass|bottle)|bake (a pie|muffins)
    sleep|(go to|get some|catch up on) sleep|go to bed|(take|have) a (nap|rest|snooze|siesta|lie down)|get some (shut-eye|rest|z's)|(lie|lay) down|hit the sack|crash for the night|get (changed|undressed|into my nightclothes|ready for bed|under the blankets)|change (my clothes|my shirt|the bedding|for dinner)|put on (a jumper|clean clothes|my suit)|hang up my (dress|coat|shirts)|make the bed|choose what to wear|doze off|rest my head
    (wash|rinse|scrub|dry|clean) my (hands|hair|feet|mouth|teeth|hands)|(take|have|run|grab) a (shower|bath|leak|wee|wash|quick rinse)|use the (toilet|loo|facilities)|(shower|bathe|shave|wash up|clean up|relieve myself|poop|vomit|spend a penny|get clean|towel off)|(comb|brush|style|shampoo|blow dry) my hair|(do|fix|put on) my (makeup|mascara|face cream|lenses)|(trim|clip) my (beard|nails)|(bathe|wash) the (baby|puppy)|check how I look|use some mouthwash
    watch (tv|telly|a movie|the game|a show|netflix|the football|a documentary|something|television)|(relax|unwind|lounge around|veg out|kick back|chill out|sit down|sit back|stretch out|take a load off|put my legs up|get comfortable) [for a bit|with a book|with the family|by the fire]|play (on the console|xbox|a board game together|the piano|cards with the guests)|(entertain|sit with|chat with) (the guests|our friends|the visitors)|have a (film night|sit down|games night)|read (a book|the paper|my novel)|snuggle up
    (have|eat|serve|sit down for|dish up|host|share) (dinner|supper|lunch|the meal|a family meal|the main course|a feast|dessert) [together|with everyone|with the guests]|(lay|set|clear|decorate) the table|seat (the guests|everyone) for dinner|dine|gather for (the meal|supper)
    (work|study|concentrate|get to work|start work|work in peace)|(do|finish|start|catch up on|get through|go over) (my|some|the) (homework|work|admin|accounts|budget|report|essay|assignment|coursework|tax return|revision|writing|presentation|project)|(print|scan|photocopy|sign|file|staple|shred|proofread|fill in) (a|some|these|my) (form|forms|papers|letter|tickets|pages|receipts)|(join|take|dial into) (a|my) (zoom call|work call|online class|webinar)|(use|get on) the computer|write (a report|my novel|a program)|prepare for (my test|the meeting|class)
    (do|start|hang up|fold|sort) (the|my|some) (laundry|washing|ironing)|(wash|dry|iron) (my|these|the) (clothes|shirts|jeans|towels)|put a (wash|load) on|get this stain out|(work out|exercise|lift weights|do some (cardio|yoga|push ups)|train|burn some calories|stretch|get fit)|get some (fresh air|sun)|(park|wash|get) the car|(fix|pump up) my bike|throw (this|the rubbish) away|charge my phone|put my shoes (on|away)
  purpose: |
    sit on|lie on|sleep on|write (on|with)|drink (from|out of)|eat (with|off)|cut (paper|bread|food) with|dry (myself|my hands|my hair)|(keep|store|hold|organise|display|hang|put away|carry) (my|the|some) (books|clothes|food|shoes|flowers|drinks|toys|jewellery|papers|tools|photos|belongings)|keep (me warm|food cold|the sun out|the room cool|me entertained|time)|(light|decorate|freshen|heat|brighten|tidy) (up|) (the room|my desk|the house)|(clean|wipe|sweep|mop) (the floor|a spill|the table|up with)|(heat|cook|boil|blend) (food|water|my lunch)|(see|look at) (myself|my reflection)|(read|play with|cover myself with|rest my feet on|stand on|exercise with|throw rubbish in|tell the time|water the plants|open a bottle|wake me up|work on|watch films on|make music|reach the top shelf)
  digit: 0|1|2|3|4|5|6|7|8|9
  letter: a|s|d|f|g|h|j|k|l|q|w|e|r|t|z|x|c|v|b|n|m|p|u|i|o|y
  gibberish: |
    <letter><letter><letter>[<letter>][<letter>][<letter><letter>][<letter><letter><letter>]|<letter><letter><letter><letter>[<digit>]|(fl|gr|bl|zn|sk|wub|kr|shm|pl)(or|ib|ar|oo|ug|ee)(p|ble|g|x|nk|zz|f)[le|o|ity]|(asd|qwe|jkl|sdf|zxc|hjk)(f|r|gh|ty|v)[<letter><letter>]
