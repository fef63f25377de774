# Languages that the parser does not read, so that it can tell them from those it does.
# Model-written. generator.py explains the notation.
phrases:
  opening: robot[,]|ok
  closing: "!|."
sentences:
  - kind: noise
    count: 450
    templates: |
      (va|allez|viens|rends-toi|emmène-moi|ne va pas|n'entre pas|attends|reste) (dans|à|vers) (la cuisine|la chambre|le salon|la salle de bain|le bureau|le couloir|la salle à manger) [s'il te plaît]|(où est|trouve|apporte-moi|cherche) (le canapé|la télé|ma serviette|le frigo|mes clés)|(bonjour|quelle heure est-il|j'ai soif|tourne à gauche|merci beaucoup|il fait beau)
      (vai|vieni|portami|non andare|non entrare|aspetta) (in|nella|nel) (cucina|camera da letto|bagno|soggiorno|ufficio|corridoio) [per favore]|(dov'è|trova|portami) (il divano|il frigorifero|l'asciugamano|la sedia)|(buongiorno|che ore sono|ho fame|gira a destra)
      (vá|vai|venha|não vá|leve-me) (para|até) (a cozinha|o quarto|o banheiro|o escritório|a sala de jantar)|(onde está|encontre|traga) (a geladeira|a cadeira|minhas chaves)|(bom dia|obrigado|tudo bem)
      (ga|rij|kom|ga niet) naar de (keuken|slaapkamer|badkamer|woonkamer|gang)|(waar is|zoek) de (bank|koelkast|stoel)|(gå|kör) till (köket|sovrummet|badrummet)|(idź|jedź|nie wchodź) do (kuchni|sypialni|łazienki|salonu)|(mutfağa|yatak odasına|banyoya) (git|gitme)|(pergi ke|jangan ke) (dapur|kamar tidur|kamar mandi)|(mene keittiöön|nenda jikoni|đi vào bếp|jdi do kuchyně|menj a konyhába)
      (иди|поезжай|не ходи) (на кухню|в спальню|в ванную|в гостиную)|(где диван|привет|как дела)|(キッチン|寝室|お風呂|リビング|台所)(に行って|へ行ってください|に入らないで|はどこですか)|(こんにちは|ありがとう)|(부엌으로|침실로|화장실로|거실로) (가|가 주세요|가지 마)|(اذهب إلى|لا تدخل) (المطبخ|غرفة النوم|الحمام)|(रसोई|बेडरूम) में (जाओ|मत जाओ)|πήγαινε στην κουζίνα|ไปที่ห้องครัว|לך למטבח
