# Spanish templates. Model-written. generator.py explains the notation.
# <listed_room> and <listed_thing> come with their article, and mark their own span.
phrases:
  opening: oye[,]|robot[,]|por favor[,]|hola[,]|vale[,]|bueno[,]|venga[,]|a ver[,]|eh|ahora
  closing: "[,] por favor|[,] gracias|porfa|ahora|ya|[,] robot|ahora mismo"
  room: |
    <listed_room>|<listed_room>|<listed_room>|<listed_room>|(la {cocina@room}|el {baño@room}|el {dormitorio@room}|el {salón@room})|{mi (cuarto|habitación|dormitorio|rincón|sitio)@room}|(el {(invernadero|cobertizo|laboratorio|cuarto de costura|cuarto de Ana)@room}|la {(bodega|sauna|habitación de Pablo|sala de música)@room})
  thing: |
    <listed_thing>|<listed_thing>|<listed_thing>|<described_thing>|<described_thing>|(el {(elefante|tambor|paragüero|tocadiscos|jarro|perchero de pie|cochecito|ajedrez|caballete|monopatín|taladro|cenicero|loro|marco de fotos|dinosaurio) [<attribute>]@thing}|la {(cebra|trompeta|hamaca|báscula|licuadora|plancha|regadera|jaula|raqueta|linterna|muñeca|máquina de coser|tortuga|barandilla) [<attribute>]@thing}|{algo <attribute>@thing})|(el {(martillo|peine|periódico|cargador|juguete|banco)@thing}|la {(cuchara|mochila|pelota|cuna|manzana)@thing})|{(mi|mis) (libro|llaves|gafas|móvil|pastillas|zapatillas)@thing}
  some: "{(dormitorio|baño|despacho|salón)@room}|{(cuarto|habitación|sitio)@blank}"
  picked: |
    (el otro|la otra|otro) <some> @other|el <some> (más cercano|más próximo|que esté más cerca) @nearest|el <some> (más lejano|más alejado|del fondo) @farthest|(un|cualquier) <some> @any
    (el|la) <some> [que está] (al lado de|junto a|cerca de|enfrente de|frente a) %near(<room>|<thing>)|(el|la) <some> (con|que tiene|donde está) %with<thing>|<thing> (de|en|que está en) %in<room>|<thing> (junto a|al lado de|sobre) %near<thing>
  B: "%goal(<room>|<room>|<room>|<thing>)"
  G: "<B>|<B>|%goal<picked>"
  E: "%earlier<room>"
  X: "%avoid<room>"
  go: |
    (ve|ve|vete|anda|vaya|ven|dirígete|muévete|camina|acércate|vamos|llévame|acompáñame|guíame|ir|corre|navega|vuelve|pásate|desplázate) (a|a|a|hacia|hasta)|(puedes|podrías|quiero|tienes que|te importaría|debes) (ir|venir|acercarte|llevarme) a|(quiero|necesito) que (vayas|vengas) a|(entra en|visita|pasa por|revisa)
  then: "[,] y luego|[,] luego|[,] y después|[,] después|y|[,] y a continuación|y por último"
  enter: (entres|te metas|pases) (en|a|por)|(vayas|te acerques) a
  label: (la|el) %name{(despensa|cocina|estudio|taller|rincón de lectura|cuarto de Ana|sala de juegos|dormitorio principal|baño de invitados|oficina)}|%name{mi (cuarto|sitio|rincón|despacho)}
  side: izquierda|derecha
  distance: (un|medio|dos|tres|1|2|veinte|50) (metro|metros|centímetros|pasos)|un poco|un paso
sentences:
  - kind: goal
    count: 1900
    templates: |
      <go> <G>|<go> <G>|<go> <G>|<go> <B>|[a] <G>|(espera|espérame|quédate|para|párate|detente|te necesito|nos vemos) (en|junto a|al lado de|delante de) <B>|(busca|encuentra|localiza|búscame|enséñame|muéstrame|puedes buscar) %goal(<thing>|<picked>)|(busca|encuentra|estoy buscando|ve a buscar) %goal<thing>|(busca|encuentra) %goal<thing>
      @carry (tráeme|trae|dame|coge|alcánzame|puedes traerme|me traes|ve a por|pásame) %goal<thing> [de %in<room>]|@carry lleva (esto|la taza|el libro|los platos) [de <B>] a <B>|@work <go> <B> y (limpia|abre|apaga|revisa|cierra) (la ventana|la mesa|la luz|el horno)
      <go> <B>[,] (no a|y no a|en vez de|en lugar de|sin pasar por|evitando|pero no entres en|sin entrar en) <X>|<B>[,] no <X>|(no vayas a|a|no) <X> [no][,] (ve a|sino a|mejor a) <B>|[ve] (de|desde) %origin<room> (a|hasta) <B>|sal de %origin<room> y <go> <B>
      [primero] <go> <B> <then> [<go>|a] <B>|primero <B>[,] (luego|después) <B> [y por último <B>]|<go> <B> (después de [ir a|pasar por]|pasando por|pero antes a|pero primero pasa por) <E>|antes de ir a <B>[,] <go> <E>|después de [ir a] <B>[,] <go> <B>|<go> <B> <then> (%back{(vuelve|regresa) [aquí]}|%home{(vuelve a (casa|tu base)|ve a cargarte)})
      @correct (no[,]|perdón[,]|no no[,]|ahí no[,]|te equivocaste[,]|lo siento[,]) (quería decir|me refería a|quise decir|dije|era|ve a|) <G>|@correct (me refería a|quise decir|he dicho) <B>[, no <X>]|@correct (no|ese no|esa no)[,] (el %goal{otro@blank}|la %goal{otra@blank}) @other
  - kind: choice
    count: 90
    templates: |
      (el|la) (%goal{(primero|primera)@blank} @first|%goal{(segundo|segunda)@blank} @second|%goal{(tercero|tercera)@blank} @third|%goal{(último|última)@blank} @last)|%goal{(cualquiera|el que sea|me da igual|el que quieras)@blank} @any|(el|la) más (%goal{(cercano|cercana)@blank} @nearest|%goal{(lejano|lejana)@blank} @farthest)|(%goal{(el|la)@blank} que tiene|con) %with<thing>
  - kind: keep_out
    count: 260
    templates: |
      (no|nunca|por favor no|jamás) <enter> <X> [nunca|más|hoy|ni en <X>]|(evita|mantente fuera de|aléjate de|quédate fuera de|prohibido entrar en|no puedes entrar en|no debes ir a|no quiero que entres en|tienes prohibido entrar en|no vuelvas a entrar en) <X>|<X> (está prohibida|está prohibido|es zona prohibida|queda fuera de límites)|no entres (aquí|en esta habitación)
  - kind: allow
    count: 160
    templates: |
      (ya puedes|ahora puedes|puedes volver a|ya tienes permiso para|te dejo) (entrar en|entrar a|ir a|pasar por) <X> [otra vez|de nuevo]|puedes entrar en <X> (otra vez|de nuevo)|<X> (ya no está prohibido|ya no está prohibida|está permitido otra vez|vuelve a estar abierta)|(quita|levanta|elimina) la (prohibición|restricción|regla) [de <X>]|ya puedes (entrar|volver a entrar)|ya no (tienes que|hace falta) evitar <X>
  - {kind: name, count: 130, templates: "(esto es|esta es|este es|aquí es|aquí está|estás en|este lugar se llama|esta habitación es|llama a este sitio|recuerda este lugar como|guarda esto como) <label>"}
  - {kind: set_home, count: 40, templates: "(esta es|este es|aquí está|aquí es|guarda esto como|este sitio será) tu (casa|base|cargador|hogar|estación de carga)|aquí (te cargas|vives)"}
  - {kind: back, count: 60, templates: "(vuelve|regresa|ven|puedes volver|vente) [aquí|acá|conmigo|a donde estabas|al punto de partida|de vuelta]"}
  - {kind: home, count: 90, templates: "(ve|vete|vuelve|regresa|anda) a (casa|tu base|la base|tu cargador|cargarte|cargar|recargar|la estación de carga|tu sitio)|(cárgate|a casa|recarga la batería)"}
  - {kind: move, count: 170, templates: "(gira|voltea|dobla|tuerce|gírate|rota) [(noventa|45|treinta) grados|un poco] (a|hacia) la <side>|(date la vuelta|da la vuelta|media vuelta|da media vuelta|gira 180 grados)|(avanza|retrocede|adelante|atrás|ve hacia adelante|muévete hacia atrás|marcha atrás) <distance>|(avanza|retrocede|a la <side>)|<distance> hacia (adelante|atrás)"}
  - {kind: explore, count: 60, templates: "(explora|recorre|mapea|haz un mapa de|ve a explorar|conoce|echa un vistazo a) (la casa|el piso|todo|el edificio|toda la casa)|(explora|ve a explorar)"}
  - {kind: stop, count: 110, templates: "(para|detente|espera|alto|quieto|no te muevas|frena|deja de moverte|quédate donde estás|no sigas|no avances más|no des un paso más|puedes parar|quiero que pares|no continúes) [un momento|ahí|que vas a chocar|cuidado con el gato|de una vez|un segundo]"}
  - {kind: abandon, count: 40, templates: "(olvídalo|déjalo|cancela (eso|la orden|la tarea)|ya no hace falta|no importa|mejor no|cambié de idea) [ya lo encontré|ya voy yo]"}
  - {kind: resume, count: 70, templates: "[ya] (sigue|continúa|prosigue|reanuda|puedes seguir|puedes continuar|adelante|no pares|no te detengas) [andando|tu camino|con lo que hacías|donde lo dejaste]"}
  - {kind: confirm, count: 50, templates: "[sí] (sí|eso es|correcto|exacto|perfecto|ese es|es aquí|ahí es|justo ahí|es el sitio correcto|lo encontraste)"}
  - {kind: forget, count: 50, templates: "(olvida|borra|elimina) (lo que (te enseñé|aprendiste|acabas de aprender)|esa corrección|ese nombre|el nombre <label>)|olvida eso"}
  - {kind: where, count: 220, templates: "[¿](dónde (está|están|viste|has visto|queda|dejé|hay)|has visto|sabes dónde está|en qué habitación está|cuándo viste|dime dónde está|recuerdas dónde viste) %goal(<thing>|<thing>|<room>)[?]"}
  - {kind: here, count: 45, templates: "[¿](dónde (estás|estamos|te encuentras|andas)|en qué (habitación|cuarto|lugar) estás|cuál es tu (posición|ubicación)|qué habitación es esta)[?]"}
  - {kind: rooms, count: 50, templates: "[¿](qué|cuántas|cuáles) (habitaciones|lugares|cuartos|salas) (conoces|hay|has visto|tienes en el mapa)[?]|(dime|enumera) las habitaciones [que conoces]"}
  - {kind: help, count: 25, templates: "[¿](qué (puedes|sabes) hacer|ayuda|para qué sirves|qué órdenes entiendes|cómo funcionas)[?]"}
  - {kind: need, count: 80, templates: "tengo [mucha|mucho] (sed|hambre|sueño)|estoy (cansado|agotada|sucio)|(quiero|necesito|tengo que) (dormir|comer algo|ducharme|lavarme las manos|ver la tele|cocinar|trabajar|beber agua|lavar la ropa)"}
  - {kind: route, count: 60, templates: "(gira a la <side>|sigue recto|sube las escaleras|sal de <room>|cruza <room>) (y|, luego) (pasa <thing>|gira a la <side>|baja las escaleras) y (para|espera) (junto a <thing>|en la puerta)"}
  - kind: chat
    count: 520
    templates: |
      [¿](qué tiempo hace|va a llover|qué día es|qué tal|cómo estás|cómo te llamas|quién eres|cuántos años tienes|cuánto es dos más dos|quién ganó el partido|qué hay de nuevo|tienes hora|cuál es la capital de Perú|dónde está Madrid|cómo se hace la paella|te gusta el fútbol|qué noticias hay) [hoy|mañana][?]|(hola|buenos días|buenas noches|gracias|adiós|hasta luego|te quiero|jaja|no sé|qué bien|lo siento|eres tonto|no|esto es increíble|estoy feliz)
      (pon|reproduce|para|quita|busca) (música|una canción|la radio|una alarma|las noticias|un podcast|una receta)|(cuéntame un chiste|canta algo|baila|vuela|salta|hazme la cena|llama a mi madre|envía un correo|pide una pizza|sube el volumen|apaga las luces|recuérdame comprar pan|reserva un taxi|añade leche a la lista|haz mis deberes|vete al diablo)|(ve|llévame|vamos|cómo llego) a (el aeropuerto|la playa|Barcelona|el supermercado|la luna|el banco|la estación)
      (<room>|<thing>) (es|era|está) [muy] (grande|bonita|nuevo|caro|pequeña|viejo|azul)|(me gusta|me encanta|ayer pinté|compré|odio|mi hermana limpió|ayer estuve en|vendimos) (<room>|<thing>)
