# German templates. Model-written. generator.py explains the notation.
# <listed_room> and <listed_thing> come with their article, in any case, and mark their own span.
phrases:
  opening: hey[,]|Roboter[,]|bitte|hallo[,]|okay[,]|also|so[,]|äh|jetzt|na los[,]
  closing: "[,] bitte|[,] danke|jetzt|sofort|[,] Roboter|[,] ja?"
  m: "|||bitte|mal|doch mal|jetzt|schnell|bitte mal"
  room: |
    <listed_room>|<listed_room>|<listed_room>|<listed_room>|(die {Küche@room}|das {Bad@room}|das {Schlafzimmer@room}|das {Wohnzimmer@room})|{(mein|meinem|Annas|Omas|Pauls) (Zimmer|Büro|Platz|Schlafzimmer)@room}|(dem {(Wintergarten|Schuppen|Labor|Hobbyraum|Musikzimmer)@room}|die {(Sauna|Leseecke|Garderobe)@room})
  thing: |
    <listed_thing>|<listed_thing>|<listed_thing>|<described_thing>|<described_thing>|(den {[<adjective>] (Elefanten|Plattenspieler|Schirmständer|Kinderwagen|Mixer|Bilderrahmen|Papagei|Aschenbecher|Holztisch|Ledersessel|Tisch aus Glas|Käfig)@thing}|die {[<adjective>] (Trommel|Hängematte|Waage|Gießkanne|Puppe|Nähmaschine|Taschenlampe|Leiter|Schildkröte)@thing}|das {[<adjective>] (Zebra|Bügeleisen|Schachbrett|Geländer|Zelt|Skateboard)@thing}|{etwas (Rotes|Blaues|Braunes|Rundes|aus Holz)@thing})|(den {(Hammer|Kamm|Löffel|Rucksack|Ball|Apfel)@thing}|die {(Zeitung|Schere|Bank|Wiege)@thing})|{(mein|meine|meinen) (Buch|Schlüssel|Brille|Handy|Tabletten|Hausschuhe)@thing}
  adjective: (rot|blau|grün|gelb|braun|weiß|schwarz|grau|groß|klein|alt|neu|rund|hölzern|dunkelblau|gestreift|golden)(e|en)
  some: "{(Schlafzimmer|Bad|Badezimmer|Büro)@room}|{(Zimmer|Raum)@blank}"
  picked: |
    (das andere|dem anderen|ein anderes) <some> @other|(das|dem) (nächste|nächsten|nächstgelegene) <some> @nearest|das (entfernteste|hinterste|am weitesten entfernte) <some> @farthest|(ein|irgendein) <some> @any
    (das|den|dem) <some> (neben|bei|gegenüber|gegenüber von|nahe|hinter) %near(<room>|<thing>)|(das|den|dem) <some> (mit %with<thing>|[,] (wo|in dem) %with<thing> steht)|<thing> in %in<room>|<thing> (neben|auf|an) %near<thing>
  B: "%goal(<room>|<room>|<room>|<thing>)"
  G: "<B>|<B>|%goal<picked>"
  E: "%earlier<room>"
  X: "%avoid<room>"
  to: in|in|zu
  go: |
    (geh|geh|gehe|fahr|fahre|komm|lauf|beweg dich|begib dich|bring mich|führ mich|navigiere|gehen Sie|roll|ab|geh zurück|schau) <m> <to>
  then: "[,] und dann|[,] dann|[,] und danach|[,] danach|und|und anschließend|und zum Schluss"
  label: (die|das|der) %name{(Speisekammer|Küche|Büro|Werkstatt|Leseecke|Gästezimmer|Spielzimmer|Abstellraum|Kinderzimmer)}|%name{(mein|Annas|Omas) (Zimmer|Platz|Büro)}
  side: links|rechts
  distance: (einen|einen halben|zwei|drei|1|2|zwanzig|50) (Meter|Meter|Zentimeter|Schritte)|ein Stück|ein bisschen|etwas
sentences:
  - kind: goal
    count: 1900
    templates: |
      <go> <G>|<go> <G>|<go> <B>|(kannst du|könntest du|würdest du|du sollst|ich möchte|lass uns|bitte) <m> <to> <G> (gehen|fahren|kommen)|[<to>] <G>|(warte|bleib|halt|stopp|triff mich|ich brauche dich|warte auf mich) <m> (in|an|bei|neben|vor) <B>|(such|suche|finde|zeig mir|such nach) <m> %goal(<thing>|<picked>)|(such|suche|finde|ich suche) %goal<thing>|kannst du %goal<thing> (suchen|finden)
      @carry (bring mir|hol|hol mir|gib mir|bringe mir) <m> %goal<thing> [aus %in<room>]|@carry kannst du mir %goal<thing> [aus %in<room>] (bringen|holen)|@carry bring (das|die Tasse|das Buch) [von <B>] <to> <B>|@work <go> <B> und (putz|öffne|prüfe|schließ) (das Fenster|den Tisch|den Ofen)
      <go> <B>[,] (nicht <to>|und nicht <to>|statt <to>|aber nicht durch|aber meide|und vermeide) <X>|<go> <B>[,] ohne durch <X> zu (fahren|gehen)|<B>[,] nicht <X>|[geh] nicht <to> <X>[,] sondern <to> <B>|[geh|fahr] (von|aus) %origin<room> <to> <B>|verlass %origin<room> und <go> <B>
      <go> <B> <then> (<go>|<to>) <B>|[geh] (zuerst|erst) [<to>] <B>[,] (dann|danach) [<to>] <B> [und zuletzt <to> <B>]|<go> <B>[,] (über|aber vorher <to>|aber zuerst <to>) <E>|<go> <B>[,] nachdem du in <E> warst|bevor du <to> <B> gehst[,] <go> <E>|nach <B> <go> <B>|<go> <B> <then> (%back{(komm zurück|zurück|komm wieder her)}|%home{(fahr nach Hause|zur Ladestation)})
      @correct (nein[,]|Entschuldigung[,]|nee[,]|falsch[,]|nicht hier[,]|sorry[,]|falsches Zimmer[,]) (ich meinte|ich meine|ich wollte|ich sagte|geh <to>|) <G>|@correct ich (meinte|sagte) <B>[, nicht <X>]|@correct [nein] ich habe <B> gemeint|@correct (nein|nicht das)[,] (das|der|die) %goal{andere@blank} @other
  - kind: choice
    count: 90
    templates: |
      (das|der|die) (%goal{erste@blank} @first|%goal{zweite@blank} @second|%goal{dritte@blank} @third|%goal{letzte@blank} @last)|%goal{(egal welches|irgendeins|such dir eins aus|ist mir gleich)@blank} @any|das (%goal{(nähere|nächste)@blank} @nearest|%goal{(hintere|entferntere)@blank} @farthest)|[%goal{(das|der)@blank}] mit %with<thing>
  - kind: keep_out
    count: 260
    templates: |
      (geh|fahr|komm|gehe) [bitte] (nicht|nie|niemals|nicht mehr|auf keinen Fall) (in|zu|durch) <X>|(meide|vermeide|bleib weg von|du darfst nicht in|kein Zutritt zu) <X>|(betritt|betrete) <X> (nicht|nie)|(halt dich|bleib) (von|aus) <X> (fern|raus|draußen|weg)|<X> ist (tabu|verboten|gesperrt|Sperrzone) [für dich]|[bitte] nicht in <X> (gehen|fahren)|du darfst <X> nicht betreten|komm hier nicht (rein|mehr rein)
  - kind: allow
    count: 160
    templates: |
      du (darfst|kannst) [jetzt] wieder (in|zu|durch) <X> [gehen|fahren]|du darfst <X> wieder betreten|<X> ist (wieder (frei|erlaubt|offen|freigegeben)|nicht mehr (tabu|gesperrt|verboten))|(heb|hebe) (das Verbot|die Sperre) [für <X>] auf|du (darfst|kannst) wieder (rein|hinein)|du musst <X> nicht mehr meiden
  - {kind: name, count: 130, templates: "(das ist|das hier ist|hier ist|dies ist|dieser Raum (ist|heißt)|dieser Ort heißt|nenn diesen Ort|merk dir diesen Platz als|speichere das als|du bist jetzt in) <label>"}
  - {kind: set_home, count: 40, templates: "(das ist|hier ist|das hier ist|merk dir das als) (dein Zuhause|deine (Basis|Ladestation)|dein Ladeplatz)|hier (wohnst|lädst) du"}
  - {kind: back, count: 60, templates: "(komm|kehr|fahr|geh) <m> (zurück|wieder zurück|zurück zu mir|zum Ausgangspunkt zurück|dahin zurück wo du warst)|komm <m> (her|hierher|zu mir|wieder her)"}
  - {kind: home, count: 90, templates: "(geh|fahr|ab|zurück|fahr zurück) <m> (nach Hause|heim|zur (Basis|Ladestation|Station)|zu deinem Ladegerät|zu deiner Ladestation|zum Aufladen)|(lade dich auf|geh dich aufladen|geh laden)"}
  - {kind: move, count: 170, templates: "(dreh dich|drehe dich|dreh|schwenk) <m> [(neunzig|45|dreißig) Grad|etwas] nach <side>|(dreh dich <m> um|umdrehen|wende|kehrt|dreh um|nach <side>|<side> abbiegen|bieg <side> ab)|[fahr|geh|roll] <distance> (vorwärts|vor|nach vorne|geradeaus|zurück|rückwärts|nach hinten)|(fahr|geh) (vorwärts|rückwärts|geradeaus)"}
  - {kind: explore, count: 60, templates: "(erkunde|erforsche|kartiere) <m> (das Haus|die Wohnung|alles|die Umgebung|das Gebäude)|(schau|sieh) dich <m> [in der Wohnung|im Haus] um|(erkunden|erstelle eine Karte)"}
  - {kind: stop, count: 110, templates: "(stopp|halt|halt an|warte|bleib stehen|nicht bewegen|fahr nicht weiter|keinen Schritt weiter|bleib wo du bist|hör auf zu fahren|kannst du anhalten|du sollst stehen bleiben|das reicht) [einen Moment|kurz|du stößt gleich an|Vorsicht die Katze|eine Sekunde]"}
  - {kind: abandon, count: 40, templates: "(vergiss es|lass es|brich (das|den Auftrag) ab|nicht mehr nötig|hat sich erledigt|doch nicht|ich hab's mir anders überlegt) [ich hab es schon|ich gehe selbst]"}
  - {kind: resume, count: 70, templates: "(mach|fahr|geh) <m> weiter|(weiter|weitermachen|weiterfahren|fortsetzen|fortfahren|weiter geht's|los|du kannst weiterfahren|nicht anhalten|setz die Fahrt fort)"}
  - {kind: confirm, count: 50, templates: "[ja] (ja|genau|richtig|das stimmt|perfekt|das ist es|hier ist es|genau da|das ist der richtige Ort|korrekt)"}
  - {kind: forget, count: 50, templates: "(vergiss|lösche) (was (ich dir beigebracht habe|du gerade gelernt hast)|die Korrektur|diesen Namen|den Namen <label>)|merk dir das nicht"}
  - {kind: where, count: 220, templates: "(wo (ist|sind|steht|liegt|finde ich|befindet sich|war)|in welchem Zimmer ist) %goal(<thing>|<thing>|<room>)[?]|(wo hast du|hast du|wann hast du) %goal<thing> [zuletzt|irgendwo] gesehen[?]|weißt du[,] wo %goal(<thing>|<room>) ist[?]"}
  - {kind: here, count: 45, templates: "(wo (bist du|sind wir|steckst du|befindest du dich)|in welchem (Zimmer|Raum) bist du|was ist dein Standort|welcher Raum ist das) [gerade|jetzt][?]"}
  - {kind: rooms, count: 50, templates: "(welche|wie viele|was für) (Zimmer|Räume|Orte) (kennst du|gibt es|hast du gesehen|sind auf deiner Karte)[?]|nenne [mir] alle Räume"}
  - {kind: help, count: 25, templates: "(was kannst du [alles|tun|machen]|Hilfe|welche Befehle verstehst du|wie funktionierst du)[?]"}
  - {kind: need, count: 80, templates: "ich habe [großen] (Durst|Hunger)|ich bin (müde|durstig|hungrig|schmutzig)|ich (will|muss|möchte) (schlafen|etwas essen|duschen|mir die Hände waschen|fernsehen|kochen|arbeiten|Wäsche waschen)"}
  - {kind: route, count: 60, templates: "(bieg <side> ab|geh geradeaus|geh die Treppe hoch|verlass <room>) (und|, dann) (an <thing> vorbei|nach <side>|die Treppe runter) und (halte|warte) (neben <thing>|an der Tür)"}
  - kind: chat
    count: 520
    templates: |
      (wie ist das Wetter|regnet es|wie spät ist es|welcher Tag ist|wie geht's [dir]|wie fühlst du dich|wie heißt du|wer bist du|wie alt bist du|was ist zwei plus zwei|wer hat gewonnen|was gibt es Neues|was ist die Hauptstadt von Peru|wo liegt Hamburg|wie backe ich Brot|magst du Fußball) [heute|morgen][?]|(hallo|guten Morgen|gute Nacht|danke schön|tschüss|bis später|ich liebe dich|haha|keine Ahnung|wie schön|tut mir leid|du bist dumm|nein|das ist ja toll|ich bin glücklich)
      (spiel|starte|stopp|such) <m> (Musik|ein Lied|das Radio|den Wecker|die Nachrichten|einen Podcast|ein Rezept)|(erzähl mir einen Witz|sing etwas|tanz|flieg|spring|koch mir was|ruf meine Mutter an|schreib eine E-Mail|bestell eine Pizza|mach lauter|mach das Licht aus|erinnere mich an den Termin|ruf ein Taxi|setz Milch auf die Liste|mach meine Hausaufgaben|geh zum Teufel)|(fahr|bring mich|geh|wie komme ich) (zum (Flughafen|Strand|Supermarkt|Mond|Bahnhof)|nach (Berlin|Paris)|zur Arbeit)
      (<room>|<thing>) (ist|war) [sehr|zu] (groß|schön|neu|teuer|klein|alt|blau)|(ich mag|ich liebe|ich hasse|gestern war ich in) (<room>|<thing>)|(ich habe|wir haben|meine Schwester hat) (<room>|<thing>) (gestrichen|gekauft|geputzt|renoviert)
